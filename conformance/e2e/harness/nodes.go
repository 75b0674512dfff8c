package harness

import (
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Nodes names the nodes that take any pod. The tests need at least two.
func (e *Env) Nodes() []string {
	e.Helper()
	var nodes corev1.NodeList
	e.List(&nodes, nil)
	var names []string
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) == 0 {
			names = append(names, node.Name)
		}
	}
	require.GreaterOrEqual(e, len(names), 2, "untainted nodes")
	return names
}

// NodesOf names the nodes that the pods run on, sorted and each once.
func NodesOf(pods []corev1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Spec.NodeName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// NodeAddresses gives the sorted addresses of the pods' nodes, external where a node has one.
func (e *Env) NodeAddresses(pods []corev1.Pod) []string {
	e.Helper()
	var addresses []string
	for _, name := range NodesOf(pods) {
		var best string
		for _, address := range Get[corev1.Node](e, name).Status.Addresses {
			if address.Type == corev1.NodeExternalIP || (address.Type == corev1.NodeInternalIP && best == "") {
				best = address.Address
			}
		}
		addresses = append(addresses, best)
	}
	slices.Sort(addresses)
	return addresses
}
