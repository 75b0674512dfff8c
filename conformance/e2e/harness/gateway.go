package harness

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ControllerName is the chart's default.
const ControllerName = "gateway.portico.dev/controller"

// Gateway is a Gateway as its author wants it. Change the fields, then call Save.
type Gateway struct {
	*Env
	Name             string
	Class            string
	Listeners        []string
	RequestedAddress string
	Labels           map[string]string
	Annotations      map[string]string

	hasParameters bool
}

// Gateway describes a Gateway of the chart's class with an HTTP listener on port 80.
func (e *Env) Gateway(name string) *Gateway {
	return &Gateway{Env: e, Name: name, Class: "portico", Listeners: []string{Listener("HTTP", 80)}}
}

// Listener is named for its protocol and port, as in http-80.
func Listener(protocol string, port int) string {
	return fmt.Sprintf("{name: %s-%d, protocol: %s, port: %d}", strings.ToLower(protocol), port, protocol, port)
}

// HTTPSListener serves the certificate in a Secret.
func HTTPSListener(port int, secret string) string {
	return fmt.Sprintf("{name: https-%d, protocol: HTTPS, port: %[1]d, tls: {certificateRefs: [{name: %s}]}}", port, secret)
}

// ClassParameters gives the Gateway a class of its own with this spec, or replaces the spec.
func (g *Gateway) ClassParameters(spec string, args ...any) *Gateway {
	g.Helper()
	g.Class = g.Namespace + "-" + g.Name
	g.Apply(`
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayClassParameters
metadata: {name: %[1]s}
spec: %[2]s
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[1]s}
spec:
  controllerName: %[3]s
  parametersRef: {group: gateway.portico.dev, kind: GatewayClassParameters, name: %[1]s}`,
		g.Class, indent(spec, args), ControllerName)
	return g
}

// Parameters makes or replaces the GatewayParameters that the next Save refers to.
func (g *Gateway) Parameters(spec string, args ...any) *Gateway {
	g.Helper()
	g.hasParameters = true
	g.Apply(`
apiVersion: gateway.portico.dev/v1alpha1
kind: GatewayParameters
metadata: {name: %s}
spec: %s`, g.Name, indent(spec, args))
	return g
}

// MissingParameters makes the next Save refer to a GatewayParameters that does not exist.
func (g *Gateway) MissingParameters() *Gateway {
	g.hasParameters = true
	return g
}

// DeleteParameters removes the GatewayParameters and leaves the reference to it.
func (g *Gateway) DeleteParameters() {
	g.Helper()
	g.Delete(ours("GatewayParameters", g.Namespace, g.Name))
}

// DeleteClassParameters removes the GatewayClassParameters and leaves the reference to it.
func (g *Gateway) DeleteClassParameters() {
	g.Helper()
	g.Delete(ours("GatewayClassParameters", "", g.Class))
}

// Save applies the Gateway, and a route by which the proxy answers /ping with no backend.
func (g *Gateway) Save() *Gateway {
	g.Helper()
	infrastructure := map[string]any{}
	for key, pairs := range map[string]map[string]string{"labels": g.Labels, "annotations": g.Annotations} {
		if len(pairs) > 0 {
			infrastructure[key] = pairs
		}
	}
	if g.hasParameters {
		infrastructure["parametersRef"] = map[string]string{"group": "gateway.portico.dev", "kind": "GatewayParameters", "name": g.Name}
	}
	optional := ""
	if len(infrastructure) > 0 {
		text, err := json.Marshal(infrastructure)
		require.NoError(g, err)
		optional += fmt.Sprintf("\n  infrastructure: %s", text)
	}
	if g.RequestedAddress != "" {
		optional += fmt.Sprintf("\n  addresses: [{value: %q}]", g.RequestedAddress)
	}
	g.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %[1]s}
spec:
  gatewayClassName: %[2]s
  listeners: [%[3]s]%[4]s
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %[1]s-ping}
spec:
  parentRefs: [{name: %[1]s}]
  rules:
    - matches: [{path: {type: Exact, value: /ping}}]
      filters: [{type: RequestRedirect, requestRedirect: {hostname: %[5]s}}]`,
		g.Name, g.Class, strings.Join(g.Listeners, ", "), optional, g.pong())
	return g
}

// Route sends every other HTTP request to port 80 of a Service.
func (g *Gateway) Route(service string) {
	g.Helper()
	g.applyRoute(g.Name, `backendRefs: [{name: %s, port: 80}]`, service)
}

// ObjectName is the name of what is generated for the Gateway, or for one of its pools.
func (g *Gateway) ObjectName(pool ...string) string {
	return strings.Join(append([]string{g.Name, g.Class}, pool...), "-")
}

// Service waits for the generated Service.
func (g *Gateway) Service() *corev1.Service {
	g.Helper()
	return Get[corev1.Service](g.Env, g.ObjectName())
}

// AwaitService waits until the generated Service satisfies the condition.
func (g *Gateway) AwaitService(what string, condition func(*corev1.Service) bool) *corev1.Service {
	g.Helper()
	return Await(g.Env, g.ObjectName(), what, condition)
}

// Selector matches everything that is generated for the Gateway.
func (g *Gateway) Selector() client.MatchingLabels {
	return client.MatchingLabels{
		"gateway.networking.k8s.io/gateway-name":       g.Name,
		"gateway.networking.k8s.io/gateway-class-name": g.Class,
		"app.kubernetes.io/managed-by":                 "portico",
	}
}

// pong names this Gateway and no other, so that an answer shows who gave it.
func (g *Gateway) pong() string { return g.Name + "." + g.Namespace + ".test" }

func ours(kind, namespace, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "gateway.portico.dev/v1alpha1",
		"kind":       kind,
		"metadata":   map[string]any{"namespace": namespace, "name": name},
	}}
}

// indent formats YAML, in block or flow style, as the value of a top-level key.
func indent(format string, args []any) string {
	return strings.ReplaceAll("\n"+fmt.Sprintf(format, args...), "\n", "\n  ")
}
