package slow

import (
	"os/exec"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

func cluster(e *Env, args ...string) {
	e.Helper()
	output, err := exec.Command("../cluster/cluster", args...).CombinedOutput()
	require.NoError(e, err, "cluster %v:\n%s", args, output)
}

func onNodeOf(e *Env, pod corev1.Pod, command ...string) {
	e.Helper()
	cluster(e, append([]string{"node", strings.TrimPrefix(pod.Spec.NodeName, "node-")}, command...)...)
}

// kill gives the pod's process no chance to say goodbye. The kubelet starts another.
func kill(e *Env, pod corev1.Pod) {
	e.Helper()
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	onNodeOf(e, pod, "ctr", "tasks", "kill", "--signal", "SIGKILL", id)
}

// cut drops, with no reset, what passes between the pod and a port of any peer, until `mend` is called.
func cut(e *Env, pod corev1.Pod, port string) (mend func()) {
	e.Helper()
	rules := func(action string) {
		for _, way := range [][]string{{"--source", pod.Status.PodIP, "--dport", port}, {"--destination", pod.Status.PodIP, "--sport", port}} {
			onNodeOf(e, pod, append([]string{"iptables", "--wait", "--table", "mangle", action, "FORWARD", "--jump", "DROP", "--protocol", "tcp"}, way...)...)
		}
	}
	rules("--append")
	mend = sync.OnceFunc(func() { rules("--delete") })
	e.Cleanup(mend)
	return mend
}
