package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"portico/conformance/e2e/harness"
)

const changes = 100

func TestGateways(t *testing.T) {
	for _, count := range []int{20, 200} {
		t.Run(fmt.Sprint(count), func(t *testing.T) { measureGateways(harness.New(t), count) })
	}
}

func measureGateways(e *harness.Env, count int) {
	class := e.Gateway("idle").ClassParameters("{workload: {replicas: 0}, service: {type: ClusterIP}}").Class
	require.NoError(e, e.Client.Create(e.Context(), service(e, "backend")))
	leader := freshController(e)
	leader.settle()

	before, start := leader.cpu(), time.Now()
	createAll(e, 0, count, func(number int) client.Object {
		return &gatewayv1.Gateway{
			ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name(number)},
			Spec: gatewayv1.GatewaySpec{
				GatewayClassName: gatewayv1.ObjectName(class),
				Listeners:        []gatewayv1.Listener{{Name: "http", Protocol: gatewayv1.HTTPProtocolType, Port: 80}},
			},
		}
	})
	e.Eventually("every Gateway to have its Deployment", func() error {
		list := metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
		if e.List(&list, nil); len(list.Items) != count {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return nil
	})
	took := time.Since(start)
	leader.settle()
	provisioned := leader.cpu()

	for number := range changes {
		require.NoError(e, e.Client.Create(e.Context(), route(e, name(number), name(number%count), "backend")))
		time.Sleep(50 * time.Millisecond)
	}
	leader.settle()
	e.Logf("%d Gateways: provisioned in %v, with %v of the controller's CPU and %.1f MiB; a new route costs it %v",
		count, took.Round(100*time.Millisecond), (provisioned - before).Round(time.Millisecond), leader.memory(),
		((leader.cpu() - provisioned) / changes).Round(10*time.Microsecond))
	require.NoError(e, e.Client.DeleteAllOf(e.Context(), &gatewayv1.Gateway{}, client.InNamespace(e.Namespace)))
}
