package e2e

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

var usableAddress = flag.String("usable-address", "", "an address that the cluster's load balancer grants on request")

func ofType(kind corev1.ServiceType) func(*corev1.Service) bool {
	return func(s *corev1.Service) bool { return s.Spec.Type == kind }
}

func TestServiceChangesShapeAroundTheSamePods(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web").Save()
	g.Serves(At(g.Address(), 80))
	pods := g.Pods().Ready(1)
	samePods := g.Pods().Pin()

	first := g.Service()
	require.Equal(t, corev1.ServiceTypeLoadBalancer, first.Spec.Type)
	g.ExpectAddresses(first.Status.LoadBalancer.Ingress[0].IP)

	t.Log("every option of a load balancer")
	g.Parameters(`
service:
  annotations: {example.com/scheme: internal}
  labels: {team: edge}
  loadBalancerSourceRanges: [192.0.2.0/24]
  externalTrafficPolicy: Local
  ipFamilyPolicy: PreferDualStack
  ipFamilies: [%s]
  publishAddresses: [192.0.2.10]`, first.Spec.IPFamilies[0]).Save()
	s := g.AwaitService("to be labelled", func(s *corev1.Service) bool { return s.Labels["team"] == "edge" })
	require.Equal(t, "internal", s.Annotations["example.com/scheme"])
	require.Equal(t, []string{"192.0.2.0/24"}, s.Spec.LoadBalancerSourceRanges)
	require.Equal(t, corev1.ServiceExternalTrafficPolicyLocal, s.Spec.ExternalTrafficPolicy)
	require.Equal(t, corev1.IPFamilyPolicyPreferDualStack, *s.Spec.IPFamilyPolicy)
	require.Equal(t, first.Spec.Selector, s.Spec.Selector)
	require.Equal(t, first.Spec.Ports, s.Spec.Ports)
	g.ExpectAddresses("192.0.2.10")

	t.Log("NodePort keeps the allocated port")
	g.Parameters(`service: {type: NodePort}`)
	s = g.AwaitService("to be a NodePort", ofType(corev1.ServiceTypeNodePort))
	require.Equal(t, first.Spec.Ports, s.Spec.Ports)
	require.NotContains(t, s.Annotations, "example.com/scheme")
	require.NotContains(t, s.Labels, "team")
	g.ExpectAddresses(e.NodeAddresses(pods)...)
	g.Serves(At(g.Address(), int(s.Spec.Ports[0].NodePort)))

	// The lowest node ports are the last that the API server allocates by itself.
	t.Log("a fixed node port")
	g.Parameters(`service: {type: NodePort, nodePorts: [{port: 80, protocol: TCP, nodePort: 30010}]}`)
	g.Serves(At(g.Address(), 30010))

	t.Log("ClusterIP, and back")
	g.Parameters(`service: {type: ClusterIP}`)
	g.AwaitService("to be a ClusterIP", ofType(corev1.ServiceTypeClusterIP))
	g.ExpectAddresses(first.Spec.ClusterIP)
	g.Parameters(`{}`)
	s = g.AwaitService("to have a load balancer", func(s *corev1.Service) bool { return len(s.Status.LoadBalancer.Ingress) > 0 })
	g.ExpectAddresses(s.Status.LoadBalancer.Ingress[0].IP)
	g.Serves(At(g.Address(), 80))
	require.Equal(t, first.UID, s.UID)
	require.Equal(t, first.Spec.ClusterIP, s.Spec.ClusterIP)
	samePods()
}

func TestRequestedAddress(t *testing.T) {
	t.Parallel()
	require.NotEmpty(t, *usableAddress, "--usable-address")
	g := New(t).Gateway("web")
	g.RequestedAddress = "192.0.2.1"
	g.Save().Expect(False("Programmed", "AddressNotUsable", "192.0.2.1"))
	require.Empty(t, g.Service().Spec.ExternalIPs, "externalIPs would let a Gateway take over any address")

	g.RequestedAddress = *usableAddress
	g.Save().ExpectAddresses(*usableAddress)
	g.Serves(At(g.Address(), 80))
}

func TestLoadBalancerClassThatNobodyServes(t *testing.T) {
	t.Parallel()
	g := New(t).Gateway("web").Parameters(`service: {loadBalancerClass: example.com/absent}`).Save()
	require.Equal(t, new("example.com/absent"), g.Service().Spec.LoadBalancerClass)
	g.Pods().Ready(1)
	samePods := g.Pods().Pin()
	// The message says what to do, and NodePort is the remedy that works on any cluster.
	g.Expect(False("Programmed", "AddressNotAssigned", "NodePort"))

	t.Log("the API server refuses to change the class")
	g.Parameters(`service: {loadBalancerClass: example.com/other}`)
	g.ExpectWarning("spec.loadBalancerClass")
	g.Expect(False("Programmed", "", "spec.loadBalancerClass"))
	require.Equal(t, new("example.com/absent"), g.Service().Spec.LoadBalancerClass)
	samePods()
}

func TestForeignServiceWithOurName(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web")
	e.BackendService(g.ObjectName(), "{port: 9}")
	foreign := g.Service()

	g.Save().Expect(False("Programmed", "", g.ObjectName()))
	require.Equal(t, foreign, g.Service())

	t.Log("the name comes free")
	e.Delete(foreign)
	g.Serves(At(g.Address(), 80))
}
