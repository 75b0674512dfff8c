package e2e

import (
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	. "portico/conformance/e2e/harness"
)

func TestDriftIsRepaired(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web").Parameters(`workload: {replicas: 1, shutdown: {delay: 0s}}`).Save()
	g.Serves(At(g.Address(), 80))
	name := g.ObjectName()

	t.Log("edits")
	service := g.Service()
	e.Patch(service.DeepCopy(), `spec: {type: NodePort, selector: {gateway.networking.k8s.io/gateway-name: other}}`)
	g.AwaitService("to be as it was", func(s *corev1.Service) bool {
		return s.Spec.Type == service.Spec.Type && maps.Equal(s.Spec.Selector, service.Spec.Selector)
	})
	e.Patch(g.Service(), `metadata: {labels: {app.kubernetes.io/managed-by: null}}`)
	g.AwaitService("to be labelled again", func(s *corev1.Service) bool { return maps.Equal(s.Labels, service.Labels) })
	e.Patch(Get[appsv1.Deployment](e, name), `spec: {replicas: 0}`)
	Await(e, name, "to have its replica", func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 1 })

	t.Log("deletions")
	expectRemade[corev1.Service](e, name)
	expectRemade[corev1.ConfigMap](e, name)
	expectRemade[corev1.ServiceAccount](e, name)
	old := g.Pods().Now()
	expectRemade[appsv1.Deployment](e, name)
	g.Pods().ReadyAnd(1, "that are new", NotAmong(old))
	g.ExpectAddresses(g.AwaitService("to have an address", func(s *corev1.Service) bool {
		return len(s.Status.LoadBalancer.Ingress) > 0
	}).Status.LoadBalancer.Ingress[0].IP)
	g.Serves(At(g.Address(), 80))
}

func expectRemade[T any, P interface {
	*T
	client.Object
}](e *Env, name string) {
	e.Helper()
	old := Get[T, P](e, name)
	e.Delete(old)
	Await(e, name, "to be made again", func(object P) bool { return object.GetUID() != old.GetUID() })
}

func TestDeletingAGatewayFreesItsObjectsAndClass(t *testing.T) {
	t.Parallel()
	e := New(t)
	g := e.Gateway("web").ClassParameters(`{}`).Save()
	gateway, name := g.Expect(True("Programmed")), g.ObjectName()
	e.Delete(Await(e, g.Class, "to have the finalizer", func(class *gatewayv1.GatewayClass) bool {
		return slices.Contains(class.Finalizers, gatewayv1.GatewayClassFinalizerGatewaysExist)
	}))

	e.Delete(gateway)
	AwaitGone[gatewayv1.GatewayClass](e, g.Class)
	AwaitGone[corev1.Service](e, name)
	AwaitGone[corev1.ServiceAccount](e, name)
	AwaitGone[corev1.ConfigMap](e, name)
	AwaitGone[appsv1.Deployment](e, name)
}
