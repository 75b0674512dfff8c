package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"portico/conformance/e2e/harness"
)

const (
	routes      = 5000
	burst       = 1000
	newRoutes   = 300
	churnPeriod = 50 * time.Millisecond
	patience    = time.Minute
)

func name(number int) string { return fmt.Sprintf("r%d", number) }

func TestRoutes(t *testing.T) {
	e := harness.New(t)
	leader := freshController(e)
	e.Backend("echo")
	g := e.Gateway("edge").ClassParameters("workload: {replicas: 1}").Save()
	proxy := g.Pods().Ready(1)[0]
	backend := e.PodsWith(client.MatchingLabels{"app": "echo"}).Ready(1)[0].Status.PodIP
	numbered := func(number int) client.Object { return route(e, name(number), g.Name, name(number)) }
	createAll(e, 0, routes, func(number int) client.Object { return service(e, name(number)) })
	createAll(e, 0, routes, func(number int) client.Object { return slice(e, name(number), backend) })
	createAll(e, 0, routes-burst, numbered)
	leader.settle()

	start := time.Now()
	createAll(e, routes-burst, routes, numbered)
	last := time.Now()
	// The harness gives every Gateway one route more.
	awaitAttached(g, routes+1)
	t.Logf("%d routes created in %v: attachedRoutes right %v after the last", burst,
		last.Sub(start).Round(time.Millisecond), time.Since(last).Round(time.Millisecond))
	leader.settle()

	stop := churn(e)
	var waits []time.Duration
	address := harness.At(g.Address(), 80)
	for number := range newRoutes {
		added := route(e, fmt.Sprintf("new%d", number), g.Name, name(routes-1-number))
		require.NoError(t, e.Client.Create(t.Context(), added))
		waits = append(waits, untilServed(e, address, added.Name+".test"))
		time.Sleep(100 * time.Millisecond)
	}
	stop()
	t.Logf("a new route among %d, to its first 200: median %v, p99 %v", routes, percentile(waits, 50), percentile(waits, 99))
	t.Logf("resident memory: proxy %.1f MiB, controller %.1f MiB", e.ResidentMiB(proxy), leader.memory())

	leader = freshController(e)
	e.Delete(&proxy)
	proxy = g.Pods().Ready(1)[0]
	leader.settle()
	t.Logf("after a restart: proxy %.1f MiB, controller %.1f MiB", e.ResidentMiB(proxy), leader.memory())
}

func awaitAttached(g *harness.Gateway, count int32) {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		var gateway gatewayv1.Gateway
		require.NoError(g, g.Client.Get(g.Context(), client.ObjectKey{Namespace: g.Namespace, Name: g.Name}, &gateway))
		attached := gateway.Status.Listeners[0].AttachedRoutes
		if attached == count {
			return
		}
		require.True(g, time.Now().Before(deadline), "attachedRoutes stays at %d", attached)
	}
}

// churn moves the endpoints of Services that get no request, until it is stopped.
func churn(e *harness.Env) (stop func()) {
	ctx, cancel := context.WithCancel(e.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for turn := 0; ctx.Err() == nil; turn++ {
			assert.NoError(e, e.Client.Update(e.Context(), slice(e, name(turn%burst), fmt.Sprintf("192.0.2.%d", 1+turn%251))))
			time.Sleep(churnPeriod)
		}
	}()
	return func() { cancel(); <-done }
}

// untilServed polls on a kept connection. Any answer but 404 and 200 voids the run.
func untilServed(e *harness.Env, address harness.Endpoint, host string) time.Duration {
	start := time.Now()
	request, err := http.NewRequestWithContext(e.Context(), http.MethodGet, "http://"+address.String(), nil)
	require.NoError(e, err)
	request.Host = host
	for ; time.Since(start) < patience; time.Sleep(500 * time.Microsecond) {
		response, err := http.DefaultClient.Do(request)
		require.NoError(e, err)
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(e, err)
		require.NoError(e, response.Body.Close())
		if response.StatusCode == http.StatusOK {
			return time.Since(start)
		}
		require.Equal(e, http.StatusNotFound, response.StatusCode)
	}
	e.Fatalf("%s is never served", host)
	return 0
}
