package e2e

import (
	"fmt"
	"strings"
	"testing"

	. "portico/conformance/e2e/harness"
)

// The test plays a load balancer before the outer Gateway, which passes requests on by HTTP from
// port 80 and connections by TCP from port 81.
func TestGatewayBehindAnotherSeesTheClient(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("shop")
	outer, inner := e.Gateway("outer"), e.Gateway("inner")
	outer.Listeners = append(outer.Listeners, Listener("TCP", 81))
	inner.Listeners = append(inner.Listeners, Listener("HTTP", 81))
	outer.Parameters("proxy: {proxyProtocol: {mode: Required, trustedSources: [0.0.0.0/0]}}").Save().Route(inner.ObjectName())
	inner.Parameters("service: {type: ClusterIP}").Save().Route("shop")
	e.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: relay}
spec:
  parentRefs: [{name: outer}]
  rules: [{backendRefs: [{name: %s, port: 81}]}]`, inner.ObjectName())
	e.Policy("relay", "TCPRoute/relay", "backendProxyProtocol: V2")
	e.Policy("guard", "Gateway/inner", "access: {deny: [192.0.2.9/32]}")

	address := outer.Address()
	answers := func(port int, client, text string) {
		t.Helper()
		request := fmt.Sprintf("PROXY TCP4 %s 192.0.2.100 40000 %d\r\n", client, port) +
			"GET / HTTP/1.1\r\nHost: shop.test\r\nX-Forwarded-For: 198.51.100.1\r\n\r\n"
		e.Eventually(fmt.Sprintf("%s to get %s from port %d", client, text, port), func() error {
			answer, err := At(address, port).Exchange("tcp", request)
			if err == nil && !strings.Contains(answer, text) {
				err = fmt.Errorf("it gets %q", answer)
			}
			return err
		})
	}
	hop := outer.Pods().Ready(1)[0].Status.PodIP
	answers(80, "192.0.2.9", `"`+hop+`"`)

	t.Log("the inner Gateway comes to trust the outer")
	samePods := inner.Pods().Pin()
	inner.Parameters(`
service: {type: ClusterIP}
proxy:
  trustedProxies: [%[1]s/32]
  proxyProtocol: {mode: Required, ports: [81], trustedSources: [%[1]s/32]}`, hop)
	answers(80, "192.0.2.7", `"192.0.2.7, `+hop+`"`)
	answers(81, "192.0.2.7", `"192.0.2.7"`)
	answers(80, "192.0.2.9", "403 Forbidden")
	answers(81, "192.0.2.9", "403 Forbidden")
	samePods()
}
