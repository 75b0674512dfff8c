package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

func TestChangesApplyWithNoRestart(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("blue")
	e.Backend("green")
	trust := e.Certificate("shop", "shop.test")
	g := e.Gateway("web")
	g.Listeners = append(g.Listeners, HTTPSListener(443, "shop"))
	g.Save().Route("blue")
	address := g.Address()
	plain, secure := At(address, 80), Endpoint{Host: address, Port: 443, TLS: trust}

	e.Reaches(plain, "blue")
	require.Equal(t, "HTTP/2.0", e.Reaches(secure, "blue").Proto)
	g.Pods().Ready(1)
	samePods := g.Pods().Pin()

	t.Log("a route changes")
	g.Route("green")
	e.Reaches(plain, "green")

	t.Log("an endpoint is replaced")
	e.BackendPod("green-2", "green", "")
	e.Delete(Get[corev1.Pod](e, "green"))
	e.Reaches(plain, "green-2")

	t.Log("a certificate is replaced")
	secure.TLS = e.Certificate("shop", "shop.test")
	e.Reaches(secure, "green-2")

	t.Log("a listener is added")
	before := g.Service().Spec.Ports
	g.Listeners = append(g.Listeners, Listener("HTTP", 8080))
	g.Save()
	e.Reaches(At(address, 8080), "green-2")
	require.Subset(t, g.Service().Spec.Ports, before, "the old node ports stay")

	t.Log("a listener is removed")
	g.Listeners = g.Listeners[1:]
	g.Save().AwaitService("to lose port 80", func(s *corev1.Service) bool { return len(s.Spec.Ports) == 2 })
	e.Refuses(g.Pods().Ready(1)[0], 80)
	e.Reaches(secure, "green-2")
	samePods()
}

func TestTCPAndUDPShareAPort(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.BackendService("tcp", "{port: 53, targetPort: 3000}")
	e.BackendPod("tcp", "tcp", `{name: TCP_ECHO_SERVER, value: "1"}, {name: TCP_PORT, value: "3000"}`)
	e.BackendService("udp", "{port: 53, targetPort: 3000, protocol: UDP}")
	e.BackendPod("udp", "udp", `{name: UDP_ECHO_SERVER, value: "1"}, {name: UDP_PORT, value: "3000"}`)
	g := e.Gateway("dns")
	g.Listeners = []string{Listener("TCP", 53), Listener("UDP", 53)}
	at := At(g.Save().Address(), 53)
	require.Len(t, g.Service().Spec.Ports, 2)

	for network, want := range map[string]string{"tcp": "TCP Server", "udp": `"request":"hello`} {
		e.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: %sRoute
metadata: {name: dns}
spec:
  parentRefs: [{name: dns, sectionName: %s-53}]
  rules: [{backendRefs: [{name: %[2]s, port: 53}]}]`, strings.ToUpper(network), network)
		e.Eventually("an answer over "+network, func() error {
			answer, err := at.Exchange(network, "hello\n")
			if err == nil && !strings.Contains(answer, want) {
				err = fmt.Errorf("it is %q", answer)
			}
			return err
		})
	}
}
