package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// MiB is for figures of memory.
const MiB = 1 << 20

// Port is the number of a port that the pod's first container names.
func (e *Env) Port(pod corev1.Pod, name string) int {
	e.Helper()
	ports := pod.Spec.Containers[0].Ports
	at := slices.IndexFunc(ports, func(port corev1.ContainerPort) bool { return port.Name == name })
	require.GreaterOrEqual(e, at, 0, "%s has no port %s", pod.Name, name)
	return int(ports[at].ContainerPort)
}

// Metric reads a series of a proxy or a controller.
func (e *Env) Metric(pod corev1.Pod, series string) (value float64) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s of %s", series, pod.Name), func() error {
		text, err := e.Fetch(pod, e.Port(pod, "metrics"), "/metrics")
		if err != nil {
			return err
		}
		for line := range strings.Lines(text) {
			if number, found := strings.CutPrefix(line, series+" "); found {
				value, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
				return err
			}
		}
		return fmt.Errorf("its metrics are:\n%s", text)
	})
	return value
}

// ResidentMiB is the memory of a proxy or a controller.
func (e *Env) ResidentMiB(pod corev1.Pod) float64 {
	e.Helper()
	return e.Metric(pod, "process_resident_memory_bytes") / MiB
}

// AwaitMetric waits until a series satisfies the condition.
func (e *Env) AwaitMetric(pod corev1.Pod, series string, condition func(float64) bool) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s of %s to change", series, pod.Name), func() error {
		if value := e.Metric(pod, series); !condition(value) {
			return fmt.Errorf("it is %v", value)
		}
		return nil
	})
}

// AwaitConnected waits until a proxy says that its config stream is up, or that it is down.
func (e *Env) AwaitConnected(proxy corev1.Pod, connected bool) {
	e.Helper()
	e.AwaitMetric(proxy, "portico_proxy_controller_connected", func(value float64) bool { return (value == 1) == connected })
}

// Leader waits until so many controllers are ready and just one of them leads, and gives that one.
func (s PodSet) Leader(count int) corev1.Pod {
	s.env.Helper()
	var leaders []corev1.Pod
	s.env.Eventually("one leader", func() error {
		leaders = slices.DeleteFunc(s.Ready(count), func(pod corev1.Pod) bool {
			return s.env.Metric(pod, "portico_controller_leader") == 0
		})
		if len(leaders) != 1 {
			return fmt.Errorf("there are %d", len(leaders))
		}
		return nil
	})
	return leaders[0]
}
