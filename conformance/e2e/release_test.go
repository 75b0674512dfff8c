package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	. "portico/conformance/e2e/harness"
)

func TestControllerIsRestricted(t *testing.T) {
	t.Parallel()
	e := New(t)
	Get[corev1.ServiceAccount](e, "default")
	spec := Get[appsv1.Deployment](e.System(), "portico").Spec.Template.Spec
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", ""
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "controller"}, Spec: spec}
	require.NoError(t, e.Client.Create(t.Context(), pod, client.DryRunAll))
}

func TestSecondReleaseOnTheHostNetwork(t *testing.T) {
	t.Parallel()
	e := NewPrivileged(t)
	nodes, class := len(e.Nodes()), e.Namespace
	// The first release's values say where this cluster finds the images.
	images := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(images, []byte(e.System().Helm("get", "values", "portico", "--output=yaml")), 0o600))
	e.Helm("install", "second", Chart, "--values", images, "--set", fmt.Sprintf(
		"controllerName=example.com/%s,gatewayClass.name=%[1]s,crds.install=false,replicas=%d,"+
			"hostNetwork=true,ports.config=18500,ports.health=18501,ports.metrics=0", class, nodes))
	t.Cleanup(func() {
		e.Helm("uninstall", "second", "--ignore-not-found")
		e.RemoveClass(class)
	})
	controllers := e.ControllerPods("second")
	pods := controllers.Ready(nodes)
	require.Len(t, NodesOf(pods), nodes)
	e.Refuses(pods[0], 15012)

	g := e.Gateway("web")
	g.Class = class
	at := At(g.Save().Address(), 80)
	g.Serves(at)
	samePods := g.Pods().Pin()

	t.Log("a Gateway that wants the controller's port finds no node")
	clash := onHost(e, "clash", 18510, "")
	clash.Listeners = []string{Listener("HTTP", 18501)}
	clash.Save().Expect(False("Programmed", "", "free ports"))
	e.Delete(Get[gatewayv1.Gateway](e, "clash"))
	clash.Pods().Ready(0)

	t.Log("a rollout with every node in use")
	e.Helm("upgrade", "second", Chart, "--reuse-values", "--set", "ports.config=18502")
	controllers.ReadyAnd(nodes, "that are new", notAmong(pods))
	g.Listeners = append(g.Listeners, Listener("HTTP", 8080))
	g.Save().Serves(At(at.Host, 8080))

	t.Log("uninstalling ends, and leaves the Gateway serving")
	e.Helm("uninstall", "second", "--wait", "--timeout=2m")
	require.Nil(t, Get[gatewayv1.GatewayClass](e, class).DeletionTimestamp)
	g.Serves(at)
	samePods()
}
