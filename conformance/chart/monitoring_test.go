package chart

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type podMonitor struct {
	metav1.PartialObjectMetadata
	Spec struct {
		NamespaceSelector   struct{ Any bool }
		Selector            metav1.LabelSelector
		PodMetricsEndpoints []map[string]any
	}
}

type prometheusRule struct {
	metav1.PartialObjectMetadata
	Spec struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
}

// alerts gives each alert's expression.
func alerts(t *testing.T, values string) map[string]string {
	t.Helper()
	expressions := map[string]string{}
	for _, group := range only[prometheusRule](t, render(t, values), "PrometheusRule").Spec.Groups {
		for _, rule := range group.Rules {
			expressions[rule.Alert] = rule.Expr
		}
	}
	return expressions
}

func TestMonitoringIsOffByDefault(t *testing.T) {
	rendered := render(t, "")
	for _, kind := range []string{"PodMonitor", "PrometheusRule", "ConfigMap"} {
		assert.Empty(t, rendered[kind], kind)
	}
}

func TestPodMonitors(t *testing.T) {
	documents := render(t, `monitoring: {podMonitor: {enabled: true, interval: 15s, labels: {release: watch}}}`)["PodMonitor"]
	require.Len(t, documents, 2)
	for _, document := range documents {
		monitor := parse[podMonitor](t, document)
		assert.Equal(t, "watch", monitor.Labels["release"])
		assert.Equal(t, "15s", monitor.Spec.PodMetricsEndpoints[0]["interval"])
		assert.Equal(t, monitor.Name == "portico-proxy", monitor.Spec.NamespaceSelector.Any, "only proxies are in other namespaces")
	}
}

func TestAlertsAreAboutTheirOwnRelease(t *testing.T) {
	const values = `monitoring: {prometheusRule: {enabled: true, labels: {release: watch}}}`
	assert.Equal(t, "watch", only[prometheusRule](t, render(t, values), "PrometheusRule").Labels["release"])
	expressions := alerts(t, values)
	require.NotEmpty(t, expressions)
	for alert, expression := range expressions {
		assert.Regexp(t, `job="edge/portico-(proxy|controller)"`, expression, alert)
		assert.NotContains(t, expression, `job="portico-`, alert)
	}
}

func TestAnAlertCanBeDisabled(t *testing.T) {
	all := alerts(t, `monitoring: {prometheusRule: {enabled: true}}`)
	require.Contains(t, all, "PorticoRouteFailing")
	delete(all, "PorticoRouteFailing")
	assert.Equal(t, all, alerts(t, `monitoring: {prometheusRule: {enabled: true, disabledAlerts: [PorticoRouteFailing]}}`))
}

func TestControllerWithNoMetricsIsNotMonitored(t *testing.T) {
	const values = `{ports: {metrics: 0}, monitoring: {podMonitor: {enabled: true}, prometheusRule: {enabled: true}}}`
	assert.Equal(t, "portico-proxy", only[podMonitor](t, render(t, values), "PodMonitor").Name)
	expressions := alerts(t, values)
	assert.Contains(t, expressions, "PorticoProxyDisconnected")
	assert.NotContains(t, expressions, "PorticoNoLeader")
}

func TestDashboard(t *testing.T) {
	file, err := os.ReadFile(folder + "/files/dashboard.json")
	require.NoError(t, err)
	configMap := only[corev1.ConfigMap](t, render(t, `monitoring: {dashboard: {enabled: true, annotations: {folder: Edge}}}`), "ConfigMap")
	assert.JSONEq(t, string(file), configMap.Data["portico.json"])
	assert.Equal(t, "1", configMap.Labels["grafana_dashboard"])
	assert.Equal(t, "Edge", configMap.Annotations["folder"])
}
