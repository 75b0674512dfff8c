//go:build testcluster

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	. "portico/conformance/e2e/harness"
)

func awaitNoGateways(e *Env) {
	e.Helper()
	e.Eventually("a cluster with no Gateway", func() error {
		var gateways gatewayv1.GatewayList
		if e.In("").List(&gateways, nil); len(gateways.Items) > 0 {
			return fmt.Errorf("there is one in %s", gateways.Items[0].Namespace)
		}
		return nil
	})
}

// deleteCRDs removes the CRDs of an API group, and gives them ready to be created again.
func deleteCRDs(e *Env, group string) []apiextensionsv1.CustomResourceDefinition {
	e.Helper()
	var list apiextensionsv1.CustomResourceDefinitionList
	e.List(&list, nil)
	crds := slices.DeleteFunc(list.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Group != group })
	require.NotEmpty(e, crds, "CRDs of %s", group)
	for i := range crds {
		e.Delete(&crds[i])
	}
	for i, crd := range crds {
		AwaitGone[apiextensionsv1.CustomResourceDefinition](e, crd.Name)
		crds[i].ObjectMeta = metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels, Annotations: crd.Annotations}
	}
	return crds
}

func restoreCRDs(e *Env, crds []apiextensionsv1.CustomResourceDefinition) {
	e.Helper()
	for _, crd := range crds {
		require.NoError(e, client.IgnoreAlreadyExists(e.Client.Create(e.Context(), crd.DeepCopy())))
	}
	for _, crd := range crds {
		Await(e, crd.Name, "to be served", func(crd *apiextensionsv1.CustomResourceDefinition) bool {
			return slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
				return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
			})
		})
	}
	// Helm finds kinds by discovery, which follows a moment later.
	e.Eventually("GatewayClass to be discovered", func() error {
		if result := e.Exec("kubectl", "api-resources", "--api-group="+gatewayv1.GroupName); !strings.Contains(result.Stdout, "GatewayClass") {
			return fmt.Errorf("%+v", result)
		}
		return nil
	})
}

// This deletes CRDs, so it runs alone, and only on a cluster with no Gateway.
func TestInstallFromNothing(t *testing.T) {
	e := New(t)
	awaitNoGateways(e)
	system := e.System()
	controllers := system.ControllerPods("portico")

	t.Log("Portico's CRDs outlive the release")
	system.Helm("uninstall", "portico", "--wait")
	t.Cleanup(func() {
		system.Helm("upgrade", "--install", "portico", Chart, "--reset-values", "--wait", "--timeout=2m")
	})
	e.Delete(Get[gatewayv1.GatewayClass](e, "portico"))
	AwaitGone[gatewayv1.GatewayClass](e, "portico")
	deleteCRDs(e, "gateway.portico.dev")

	t.Log("a first install with parameters, whose CRD is in the same release")
	system.Helm("install", "portico", Chart, "--set", "gatewayClass.parameters.service.type=NodePort")
	g := e.Gateway("web").Save()
	g.AwaitService("to be a NodePort", ofType(corev1.ServiceTypeNodePort))

	t.Log("an upgrade changes the parameters")
	system.Helm("upgrade", "portico", Chart, "--set", "gatewayClass.parameters.service.type=ClusterIP")
	g.AwaitService("to be a ClusterIP", ofType(corev1.ServiceTypeClusterIP))
	e.Delete(Get[gatewayv1.Gateway](e, "web"))
	AwaitGone[appsv1.Deployment](e, g.ObjectName())
	g.DeleteClassParameters()
	system.Helm("upgrade", "portico", Chart, "--reset-values")

	t.Log("the controller starts with no Gateway API")
	Await(e, "portico", "to be released", func(class *gatewayv1.GatewayClass) bool { return len(class.Finalizers) == 0 })
	crds := deleteCRDs(e, gatewayv1.GroupName)
	// Also after a failure, or every later test would fail with it.
	defer restoreCRDs(e, crds)
	old := controllers.DeleteAll()
	e.Eventually("each controller to name what is missing", func() error {
		pods := controllers.Now()
		if len(pods) != len(old) {
			return fmt.Errorf("there are %d", len(pods))
		}
		for _, pod := range pods {
			log := strings.ToLower(e.Logs(pod, "controller", 50))
			if !strings.Contains(log, "gateway api") || !strings.Contains(log, "gatewayclass") || !strings.Contains(log, "httproute") {
				return fmt.Errorf("%s says:\n%s", pod.Name, log)
			}
		}
		return nil
	})
	sameControllers := controllers.Pin()

	t.Log("it recovers by itself")
	restoreCRDs(e, crds)
	system.Helm("upgrade", "portico", Chart)
	e.ExpectClass("portico", True("Accepted"))
	controllers.Ready(len(old))
	sameControllers()
}
