package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	. "portico/conformance/e2e/harness"
)

func TestPoolsBehindOneService(t *testing.T) {
	t.Parallel()
	e := New(t)
	const spec = `
workload: {shutdown: {delay: 0s}}
pools:
  - {name: plain, replicas: 1, resources: {requests: {memory: %s}}, disruptionBudget: {minAvailable: 1}}
  - {name: slots, kind: StatefulSet, replicas: 2, podTemplate: {spec: {containers: [%s]}}}
  %s`
	app := EchoContainer("app", `{name: SERVICE_NAME, value: "slot-$(PORTICO_SLOT)"}`)
	const daemons = "- {name: nodes, kind: DaemonSet}"
	nodes := len(e.Nodes())
	g := e.Gateway("web").ClassParameters(spec, "20Mi", app, daemons).Save()
	memoryOf := func(pod corev1.Pod) string {
		requests := e.Container(pod, "proxy").Resources.Requests
		return requests.Memory().String()
	}

	plain := g.Pool("plain").Ready(1)
	require.Equal(t, "20Mi", memoryOf(plain[0]))
	require.Len(t, plain[0].Spec.Containers, 1)
	for slot, pod := range g.Pool("slots").Ready(2) {
		require.Equal(t, fmt.Sprintf("%s-%d", g.ObjectName("slots"), slot), pod.Name)
		e.Answers(pod, 3000, "/", fmt.Sprintf(`"slot-%d"`, slot))
	}
	g.Pool("nodes").Ready(nodes)
	require.Len(t, e.PodsWith(g.Service().Spec.Selector).Now(), 3+nodes)
	g.Serves(At(g.Address(), 80))
	Await(e, g.ObjectName("plain"), "to cover its pool alone", func(budget *policyv1.PodDisruptionBudget) bool {
		return budget.Status.ExpectedPods == 1 && budget.Status.DesiredHealthy == 1
	})
	sameSlots := g.Pool("slots").Pin()

	t.Log("one pool changes and another goes")
	g.ClassParameters(spec, "30Mi", app, "")
	plain = g.Pool("plain").ReadyAnd(1, "that are new", NotAmong(plain))
	require.Equal(t, "30Mi", memoryOf(plain[0]))
	AwaitGone[appsv1.DaemonSet](e, g.ObjectName("nodes"))
	g.Pods().Ready(3)
	sameSlots()
}

func TestOldPoolServesUntilItsReplacementIsReady(t *testing.T) {
	t.Parallel()
	const nowhere = ", nodeSelector: {example.com/absent: node}"
	for change, next := range map[string]struct{ pool, kind string }{
		"renamed":  {"b", "Deployment"},
		"new kind": {"a", "StatefulSet"},
	} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			e := New(t)
			g := e.Gateway("web").ClassParameters(`pools: [{name: a}]`).Save()
			at := At(g.Address(), 80)
			g.Serves(at)
			old := g.Pods().Ready(1)

			g.ClassParameters(`pools: [{name: %s, kind: %s%s}]`, next.pool, next.kind, nowhere)
			e.Eventually("the replacement's pod", func() error {
				if !slices.ContainsFunc(g.Pool(next.pool).Now(), NotAmong(old)) {
					return errors.New("there is none")
				}
				return nil
			})
			e.Consistently("the old pod to serve", func() error {
				if Get[corev1.Pod](e, old[0].Name).DeletionTimestamp != nil {
					return errors.New("it is terminating")
				}
				return g.Ping(at.Patient())
			})

			g.ClassParameters(`pools: [{name: %s, kind: %s}]`, next.pool, next.kind)
			AwaitGone[appsv1.Deployment](e, g.ObjectName("a"))
			g.Pods().ReadyAnd(1, "that are new", NotAmong(old))
			g.Serves(at)
		})
	}
}

func TestPoolOnHostPortsIsReplacedNodeByNode(t *testing.T) {
	t.Parallel()
	e := NewPrivileged(t)
	nodes := len(e.Nodes())
	g := onHost(e, "web", 18400, "kind: DaemonSet").Save()

	for _, next := range []string{fmt.Sprintf("kind: Deployment, replicas: %d", nodes), "kind: DaemonSet"} {
		t.Log("to", next)
		old := g.Pods().Ready(nodes)
		onHost(e, "web", 18400, next)
		e.Eventually("every pod to be replaced", func() error {
			ready := slices.DeleteFunc(g.Pods().Now(), func(pod corev1.Pod) bool { return !IsReady(pod) })
			require.GreaterOrEqual(t, len(ready), nodes-1, "only one node at a time may be without a ready proxy")
			if fresh := len(slices.DeleteFunc(ready, func(pod corev1.Pod) bool { return !NotAmong(old)(pod) })); fresh < nodes {
				return fmt.Errorf("%d new pods are ready", fresh)
			}
			return nil
		})
	}
	AwaitGone[appsv1.Deployment](e, g.ObjectName())
}

func TestReplicasAreLeftToTheAutoscaler(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web").Parameters(`workload: {replicas: 1}`).Save()
	g.Pods().Ready(1)

	// The autoscaler raises a workload to its minimum even with no metrics.
	g.Parameters(`workload: {autoscaling: {minReplicas: 2, maxReplicas: 3, targetCPUUtilization: 70}}`)
	g.Pods().Ready(2)
	samePods := g.Pods().Pin()
	relabel := func(value string) {
		g.Labels = map[string]string{"round": value}
		deployment := Await(g.Save().Env, g.ObjectName(), "to be labelled", func(d *appsv1.Deployment) bool {
			return d.Labels["round"] == value
		})
		require.EqualValues(t, 2, *deployment.Spec.Replicas)
	}
	relabel("scaled")

	t.Log("with no autoscaler and no replicas, the count stays too")
	g.Parameters(`{}`)
	AwaitGone[autoscalingv2.HorizontalPodAutoscaler](e, g.ObjectName())
	relabel("unset")
	samePods()
}
