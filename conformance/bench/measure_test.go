package bench

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"portico/conformance/e2e/harness"
)

// controller is the replica that leads, and so does the most.
type controller struct {
	env *harness.Env
	pod corev1.Pod
}

// freshController replaces the replicas, so that their memory holds nothing from before.
func freshController(e *harness.Env) controller {
	e = e.System()
	pods := e.ControllerPods("portico")
	return controller{e, pods.Leader(len(pods.DeleteAll()))}
}

func (c controller) memory() float64 { return c.env.ResidentMiB(c.pod) }

func (c controller) cpu() time.Duration {
	return time.Duration(c.env.Metric(c.pod, "process_cpu_seconds_total") * float64(time.Second))
}

// settle waits until the controller has all but stopped using the CPU.
func (c controller) settle() {
	c.env.Eventually("the controller to come to rest", func() error {
		before := c.cpu()
		time.Sleep(2 * time.Second)
		if spent := c.cpu() - before; spent > 10*time.Millisecond {
			return fmt.Errorf("it spent %v in 2 s", spent)
		}
		return nil
	})
}

func percentile(samples []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*percent/100].Round(100 * time.Microsecond)
}
