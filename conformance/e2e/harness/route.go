package harness

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// applyRoute attaches an HTTPRoute with one rule. A rule of several lines indents each by six spaces.
func (g *Gateway) applyRoute(name, rule string, args ...any) {
	g.Helper()
	g.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec:
  parentRefs: [{name: %s}]
  rules:
    - %s`, name, g.Name, fmt.Sprintf(rule, args...))
}

// PathRoute sends the requests for /<name> to port 80 of a Service, and marks each response with the version.
func (g *Gateway) PathRoute(name, service string, version int) {
	g.Helper()
	g.applyRoute(name, `
      matches: [{path: {value: /%s}}]
      filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: Version, value: "%d"}]}}]
      backendRefs: [{name: %s, port: 80}]`, name, version, service)
}

// DeleteRoute removes an HTTPRoute.
func (e *Env) DeleteRoute(name string) {
	e.Helper()
	e.Delete(&gatewayv1.HTTPRoute{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}})
}

// HasVersion waits until a backend answers by this version of a PathRoute.
func (e *Env) HasVersion(at Endpoint, route string, version int) {
	e.Helper()
	e.awaitReply(at, "/"+route, fmt.Sprint("to have version ", version), func(reply Reply) bool {
		return reply.StatusCode == 200 && reply.Header.Get("Version") == fmt.Sprint(version)
	})
}
