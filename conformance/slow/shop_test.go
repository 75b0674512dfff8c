package slow

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

// shop is a Gateway with two proxies that serves TLS, and so needs a Secret, routes and endpoints all at once.
type shop struct {
	*Gateway
	at          Endpoint
	proxies     []corev1.Pod
	controllers PodSet
	version     int
}

func newShop(t *testing.T) *shop {
	e := New(t)
	e.Backend("app")
	trust := e.Certificate("shop", "shop.test")
	g := e.Gateway("web").Parameters(`workload: {replicas: 2}`)
	g.Listeners = []string{HTTPSListener(443, "shop")}
	g.Save().PathRoute("shop", "app", 0)
	s := &shop{
		Gateway:     g,
		at:          Endpoint{Host: g.Address(), Port: 443, TLS: trust},
		proxies:     g.Pods().Ready(2),
		controllers: e.System().ControllerPods("portico"),
	}
	s.controllers.Ready(2)
	s.change()
	e.HasVersion(s.at, "shop", s.version)
	return s
}

// load runs until `stop`, which also checks that nothing of the data plane was replaced.
func (s *shop) load() (stop func()) {
	service, samePods, stopLoad := s.Service().UID, s.Pods().Pin(), s.Load(s.at, "/shop")
	return func() {
		s.Helper()
		samePods()
		stopLoad()
		require.Equal(s, service, s.Service().UID)
	}
}

// change moves a listener, which takes the leader, and edits a route, which takes each proxy's
// stream. It gives the time until all of that is in force.
func (s *shop) change() time.Duration {
	s.Helper()
	began := time.Now()
	s.version++
	port := 8000 + s.version
	s.Listeners = []string{s.Listeners[0], Listener("HTTP", port)}
	s.Save().PathRoute("shop", "app", s.version)
	s.AwaitService(fmt.Sprint("to have port ", port), func(service *corev1.Service) bool {
		return slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == port })
	})
	for _, proxy := range s.proxies {
		s.HasVersion(At(proxy.Status.PodIP, port), "shop", s.version)
	}
	return time.Since(began).Round(100 * time.Millisecond)
}

// direct is the TLS listener of one proxy.
func (s *shop) direct(proxy corev1.Pod) Endpoint {
	return Endpoint{Host: proxy.Status.PodIP, Port: 443, TLS: s.at.TLS}
}
