package harness

import (
	"context"
	"os/exec"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Chart is the chart's folder, seen from the tests' own.
const Chart = "../../charts/portico"

// System is the test's view of the namespace of the release `portico`.
func (e *Env) System() *Env { return e.In("portico-system") }

// ControllerPods selects the controllers of a Helm release in the namespace.
func (e *Env) ControllerPods(release string) PodSet {
	return e.PodsWith(client.MatchingLabels{"app.kubernetes.io/instance": release, "app.kubernetes.io/component": "controller"})
}

// RemoveClass deletes a GatewayClass that no controller is left to release.
func (e *Env) RemoveClass(name string) {
	e.Helper()
	class := &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
	release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
	require.NoError(e, e.Client.Delete(context.Background(), class))
	require.NoError(e, client.IgnoreNotFound(e.Client.Patch(context.Background(), class, release)))
}

// Helm runs helm in the namespace, and gives what it printed.
func (e *Env) Helm(args ...string) string {
	e.Helper()
	output, err := exec.Command("helm", append(args, "--namespace", e.Namespace)...).CombinedOutput()
	require.NoError(e, err, "helm %v:\n%s", args, output)
	return string(output)
}
