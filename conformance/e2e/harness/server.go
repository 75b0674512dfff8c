package harness

import (
	"net"
	"net/http"

	"github.com/stretchr/testify/require"
)

// Server is a backend's endpoint in the test's own process, which only the test cluster's pods reach.
type Server struct {
	env     *Env
	address *net.TCPAddr
}

// Servers makes a Service with so many endpoints behind port 80. Each refuses connections until it serves.
func (e *Env) Servers(service string, count int) []Server {
	e.Helper()
	e.Apply(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}]}}`, service)
	servers := make([]Server, count)
	for i := range servers {
		free := e.listen()
		defer free.Close()
		servers[i] = Server{e, free.Addr().(*net.TCPAddr)}
		e.Apply(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s-%[2]d, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{name: "", port: %[3]d}]
endpoints: [{addresses: [%[4]s]}]`, service, i, servers[i].address.Port, hostAddress)
	}
	return servers
}

// Serve answers until the test ends.
func (s Server) Serve(handler http.HandlerFunc) {
	s.env.Helper()
	listener, err := net.ListenTCP("tcp", s.address)
	require.NoError(s.env, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	s.env.Cleanup(func() { _ = server.Close() })
}
