package bench

import (
	"errors"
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
	old := pods.Now()
	for _, pod := range old {
		e.Delete(&pod)
	}
	var leader controller
	e.Eventually("a leader", func() error {
		for _, pod := range pods.Ready(len(old)) {
			if e.Metric(pod, "portico_controller_leader") == 1 {
				leader = controller{e, pod}
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader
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
