package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodSet is the pods that have some labels.
type PodSet struct {
	env    *Env
	labels client.MatchingLabels
}

// PodsWith selects pods in the namespace.
func (e *Env) PodsWith(labels client.MatchingLabels) PodSet { return PodSet{e, labels} }

// Pods selects all the Gateway's proxies.
func (g *Gateway) Pods() PodSet { return g.PodsWith(g.Selector()) }

// Pool selects the proxies of one pool.
func (g *Gateway) Pool(name string) PodSet {
	labels := g.Selector()
	labels["gateway.portico.dev/pool"] = name
	return g.PodsWith(labels)
}

// Now lists the pods, but for those that are terminating.
func (s PodSet) Now() []corev1.Pod {
	s.env.Helper()
	var pods corev1.PodList
	s.env.List(&pods, s.labels)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// Ready waits until there are just so many pods, and all are ready.
func (s PodSet) Ready(count int) []corev1.Pod {
	s.env.Helper()
	return s.ReadyAnd(count, "", func(corev1.Pod) bool { return true })
}

// ReadyAnd is Ready for pods that must each satisfy a condition too.
func (s PodSet) ReadyAnd(count int, what string, condition func(corev1.Pod) bool) []corev1.Pod {
	s.env.Helper()
	var pods []corev1.Pod
	s.env.Eventually(fmt.Sprintf("%d ready pods of %v %s", count, s.labels, what), func() error {
		pods = s.Now()
		for _, pod := range pods {
			if !IsReady(pod) || !condition(pod) {
				return fmt.Errorf("one is:\n%s", asYAML(&pod))
			}
		}
		if len(pods) != count {
			return fmt.Errorf("there are %d", len(pods))
		}
		return nil
	})
	return pods
}

// Pin notes the pods as they are. The result fails the test if any has since been replaced or
// restarted, or is about to be because the template of its workload has changed.
func (s PodSet) Pin() (unchanged func()) {
	s.env.Helper()
	restarts, templates := s.restarts(), s.templates()
	require.NotEmpty(s.env, restarts, "no pods to pin")
	return func() {
		s.env.Helper()
		s.env.Consistently("the same pods", func() error {
			if now := s.restarts(); !maps.Equal(restarts, now) {
				return fmt.Errorf("restarts by pod were %v and are %v", restarts, now)
			}
			now := s.templates()
			for name, before := range templates {
				if !equality.Semantic.DeepEqual(before, now[name]) {
					return fmt.Errorf("the template of %s changed:\n%s", name, diff.Diff(before, now[name]))
				}
			}
			return nil
		})
	}
}

func (s PodSet) restarts() map[string]int32 {
	restarts := map[string]int32{}
	for _, pod := range s.Now() {
		key := pod.Name + "/" + string(pod.UID)
		restarts[key] = 0
		for _, container := range pod.Status.ContainerStatuses {
			restarts[key] += container.RestartCount
		}
	}
	return restarts
}

func (s PodSet) templates() map[string]corev1.PodTemplateSpec {
	templates := map[string]corev1.PodTemplateSpec{}
	var deployments appsv1.DeploymentList
	s.env.List(&deployments, s.labels)
	for _, workload := range deployments.Items {
		templates["Deployment "+workload.Name] = workload.Spec.Template
	}
	var daemonSets appsv1.DaemonSetList
	s.env.List(&daemonSets, s.labels)
	for _, workload := range daemonSets.Items {
		templates["DaemonSet "+workload.Name] = workload.Spec.Template
	}
	var statefulSets appsv1.StatefulSetList
	s.env.List(&statefulSets, s.labels)
	for _, workload := range statefulSets.Items {
		templates["StatefulSet "+workload.Name] = workload.Spec.Template
	}
	return templates
}

// IsReady tells whether the pod passes its readiness probes.
func IsReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Container is the named container of a pod.
func (e *Env) Container(pod corev1.Pod, name string) corev1.Container {
	e.Helper()
	at := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	require.GreaterOrEqual(e, at, 0, "%s has no container %s", pod.Name, name)
	return pod.Spec.Containers[at]
}
