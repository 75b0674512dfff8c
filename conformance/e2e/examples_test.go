package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
