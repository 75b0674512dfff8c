package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

// pinDataPlane notes the Gateway's Service, addresses and pods. The result fails the test if any
// has changed.
func pinDataPlane(g *Gateway) (unchanged func()) {
	g.Helper()
	address := g.Address()
	g.Pods().Ready(1)
	service, samePods := g.Service(), g.Pods().Pin()
	return func() {
		g.Helper()
		samePods()
		now := g.Service()
		require.Equal(g, service.UID, now.UID)
		require.Equal(g, service.Spec, now.Spec)
		require.Equal(g, service.Annotations, now.Annotations)
		g.ExpectAddresses(address)
	}
}

const internalService = `service: {type: NodePort, annotations: {example.com/scheme: internal}}`

func nodePortOf(g *Gateway) Endpoint {
	g.Helper()
	return At(g.Address(), int(g.Service().Spec.Ports[0].NodePort))
}

func TestInvalidParametersLeaveTheDataPlaneAlone(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("blue")
	e.Backend("green")
	g := e.Gateway("web").Parameters(internalService).Save()
	g.Route("blue")
	at := nodePortOf(g)
	e.Reaches(at, "blue")
	unchanged := pinDataPlane(g)

	for field, workload := range map[string]string{
		"nodeSelector": "{nodeSelector: {role: edge}}",
		"hostNetwork":  "{hostNetwork: true}",
		"podTemplate":  "{podTemplate: {spec: {priorityClassName: edge}}}",
	} {
		t.Log("an override that the class does not grant:", field)
		g.Parameters("workload: %s", workload)
		g.Expect(False("Accepted", "InvalidParameters", field))
		g.ExpectWarning(field)
	}
	unchanged()

	t.Log("the parameters are deleted")
	g.DeleteParameters()
	g.Expect(False("Accepted", "InvalidParameters", "parametersRef"))
	g.Route("green")
	e.Reaches(at, "green")
	e.BackendPod("green-2", "green", "")
	e.Delete(Get[corev1.Pod](e, "green"))
	e.Reaches(at, "green-2")
	unchanged()

	t.Log("the parameters return")
	g.Parameters(internalService).Expect(True("Accepted"))
	unchanged()
}

func TestDeletedClassParametersLeaveTheDataPlaneAlone(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("app")
	g := e.Gateway("web").ClassParameters(internalService).Save()
	at, unchanged := nodePortOf(g), pinDataPlane(g)

	g.DeleteClassParameters()
	e.ExpectClass(g.Class, False("Accepted", "InvalidParameters", g.Class))
	g.ExpectClassWarning(g.Class)
	g.Route("app")
	e.Reaches(at, "app")
	unchanged()
}

func TestNewGatewayWithInvalidParametersGetsNoPublicDefault(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Gateway("web").MissingParameters().Save().Expect(False("Accepted", "InvalidParameters", ""))
	e.Consistently("no Service", func() error {
		var services corev1.ServiceList
		if e.List(&services, nil); len(services.Items) > 0 {
			return fmt.Errorf("there is %s", services.Items[0].Name)
		}
		return nil
	})
}

func TestObjectsThatTheAPIServerRejects(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Apply(`{apiVersion: v1, kind: Service, metadata: {name: holder}, spec: {type: NodePort, ports: [{port: 9, nodePort: 30020}]}}`)
	g := e.Gateway("web").ClassParameters(`{}`).Save()
	at, unchanged := At(g.Address(), 80), pinDataPlane(g)

	for field, spec := range map[string]string{
		"nodePort":     `service: {nodePorts: [{port: 80, protocol: TCP, nodePort: 30020}]}`,
		"volumeMounts": `workload: {podTemplate: {spec: {containers: [{name: proxy, volumeMounts: [{name: absent, mountPath: /absent}]}]}}}`,
	} {
		t.Log("a bad", field)
		g.ClassParameters("%s", spec).Expect(False("Programmed", "", field))
		g.ExpectWarning(field)
		g.Serves(at)
		unchanged()
	}
	g.ClassParameters(`{}`).Expect(True("Programmed"))
}
