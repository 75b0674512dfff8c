package slow

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	. "portico/conformance/e2e/harness"
)

func (s *shop) awaitRestart(pod corev1.Pod) {
	s.Helper()
	Await(s.System(), pod.Name, "to be started again", func(now *corev1.Pod) bool {
		return now.Status.ContainerStatuses[0].RestartCount > pod.Status.ContainerStatuses[0].RestartCount && IsReady(*now)
	})
}

// renewControllers gives pods that have never restarted, so that the kubelet does not back off.
func (s *shop) renewControllers() []corev1.Pod {
	s.Helper()
	return s.controllers.Replaced(s.controllers.DeleteAll(), 2)
}

func TestControllersAreKilled(t *testing.T) {
	s := newShop(t)
	stop := s.load()

	s.renewControllers()
	leader := s.controllers.Leader(2)
	kill(s.Env, leader)
	t.Logf("with the leader killed, a change took %v", s.change())
	s.awaitRestart(leader)

	s.renewControllers()
	leader = s.controllers.Leader(2)
	kill(s.Env, leader)
	s.Delete(&leader)
	t.Logf("with the leader killed for good, a change took %v", s.change())

	both := s.renewControllers()
	s.controllers.Leader(2)
	for _, pod := range both {
		kill(s.Env, pod)
	}
	t.Logf("with both killed, a change took %v", s.change())
	for _, pod := range both {
		s.awaitRestart(pod)
	}
	stop()
}

func TestLeaderIsCutOffFromTheAPIServer(t *testing.T) {
	s := newShop(t)
	leader := s.controllers.Leader(2)
	stop, sameControllers := s.load(), s.controllers.Pin()

	mend := cut(s.Env, leader, "6443")
	t.Logf("with the leader cut off, a change took %v", s.change())
	Await(s.System(), leader.Name, "to turn unready", func(pod *corev1.Pod) bool { return !IsReady(*pod) })
	s.AwaitMetric(leader, "portico_controller_leader", func(leads float64) bool { return leads == 0 })
	s.AwaitMetric(leader, "portico_controller_connected_proxies", func(count float64) bool { return count == 0 })

	mend()
	require.NotEqual(t, leader.Name, s.controllers.Leader(2).Name)
	s.change()
	sameControllers()
	stop()
}

// chartWithNewField is a copy of the chart in which GatewayParameters has spec.addedLater.
func chartWithNewField(t *testing.T) string {
	chart := t.TempDir()
	require.NoError(t, os.CopyFS(chart, os.DirFS(Chart)))
	file := filepath.Join(chart, "files", "crds", "gatewayparameters.yaml")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(text, &crd))
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["addedLater"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	text, err = yaml.Marshal(map[string]any{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": crd.ObjectMeta, "spec": crd.Spec})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, text, 0o600))
	return chart
}

func TestHelmUpgrade(t *testing.T) {
	s := newShop(t)
	admit := func() error {
		return s.Admit(`{apiVersion: gateway.portico.dev/v1alpha1, kind: GatewayParameters, metadata: {name: next}, spec: {addedLater: a}}`)
	}
	require.ErrorContains(t, admit(), "addedLater")
	old, stop := s.controllers.Ready(2), s.load()

	t.Cleanup(func() { s.System().Helm("rollback", "portico", "--wait", "--timeout=2m") })
	s.System().Helm("upgrade", "portico", chartWithNewField(t), "--reuse-values", "--set", "podAnnotations.upgraded=yes")
	var longest time.Duration
	s.Eventually("the old controllers to go", func() error {
		longest = max(longest, s.change())
		if slices.ContainsFunc(s.controllers.Now(), func(pod corev1.Pod) bool { return pod.Annotations["upgraded"] == "" }) {
			return fmt.Errorf("one is left")
		}
		return nil
	})
	longest = max(longest, s.change())
	s.controllers.Replaced(old, 2)
	t.Logf("of the changes made all through the upgrade, the slowest took %v", max(longest, s.change()))
	s.Eventually("the new field to be admitted", admit)
	stop()
}
