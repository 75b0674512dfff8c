package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "portico/conformance/e2e/harness"
)

// A dry run, since the examples' classes and host ports belong to the whole cluster.
func TestEveryExampleIsAdmitted(t *testing.T) {
	t.Parallel()
	e, examples, admitted := New(t), os.DirFS("../../examples"), 0
	require.NoError(t, fs.WalkDir(examples, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		content, err := fs.ReadFile(examples, path)
		for document := range strings.SplitSeq(string(content), "\n---\n") {
			// The cluster does not have MetalLB's kinds.
			if !strings.Contains(document, "apiVersion: metallb.io/") {
				assert.NoError(t, e.Admit("%s", document), path)
				admitted++
			}
		}
		return err
	}))
	require.NotZero(t, admitted)
}

func TestTheFirstGatewayOfTheReadmeServes(t *testing.T) {
	t.Parallel()
	e := New(t)
	require.NoError(t, e.Client.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "hello"},
		BinaryData: map[string][]byte{"hello.wasm": e.Component("readme")},
	}))
	example, err := os.ReadFile("../../examples/cluster/hello.yaml")
	require.NoError(t, err)
	e.Apply("%s", example)
	e.Says(At(e.Gateway("hello").Address(), 80), "/", http.StatusOK, "Hello from Rust")
}
