package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

func TestHealthAndMetricsPorts(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web").Parameters(`workload: {ports: {health: 9001, metrics: 9002}}`)
	g.Listeners = []string{Listener("HTTP", 9001), Listener("HTTP", 9002), Listener("HTTP", 15021)}
	g.Save().ExpectListener("http-9001", False("Accepted", "PortUnavailable", "health"))
	g.ExpectListener("http-9002", False("Accepted", "PortUnavailable", "metrics"))

	pod := g.Pods().Ready(1)[0]
	e.Answers(pod, 9001, "/readyz", "")
	e.Answers(pod, 9001, "/livez", "")
	e.Answers(pod, 9002, "/metrics", "")
	address := g.Address()
	g.Serves(At(address, 15021))
	for _, port := range g.Service().Spec.Ports {
		require.EqualValues(t, 15021, port.Port, "a refused listener must not publish the health or metrics port")
	}

	t.Log("with metrics off, their port is free")
	g.Parameters(`workload: {ports: {health: 9001, metrics: 0}}`)
	g.ExpectListener("http-9002", True("Accepted"))
	g.Serves(At(address, 9002))
	pod = g.Pods().ReadyAnd(1, "that are new", NotAmong([]corev1.Pod{pod}))[0]
	e.Refuses(pod, 15020)
}

func TestHostPorts(t *testing.T) {
	t.Parallel()
	e := NewPrivileged(t)
	const spec = `
workload:
  replicas: %d
  hostPorts: [{port: 80, protocol: TCP, hostPort: 18080}]
  shutdown: {delay: 0s}
  threads: %d`
	nodes := len(e.Nodes())
	g := e.Gateway("web").ClassParameters(spec, nodes, 1).Save()
	old := g.Pods().Ready(nodes)
	require.Len(t, NodesOf(old), nodes)

	t.Log("a rollout with every node in use")
	g.ClassParameters(spec, nodes, 2)
	for _, address := range e.NodeAddresses(g.Pods().ReadyAnd(nodes, "that are new", NotAmong(old))) {
		g.Serves(At(address, 18080))
	}
}
