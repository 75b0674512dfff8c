//go:build testcluster

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	. "portico/conformance/e2e/harness"
)

func reset(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

func awaitCount(e *Env, what string, counter *atomic.Int64, count int64) {
	e.Helper()
	e.Eventually(fmt.Sprint(count, " ", what), func() error {
		if seen := counter.Load(); seen < count {
			return fmt.Errorf("there were %d", seen)
		}
		return nil
	})
}

func TestOneOfFourEndpointsFails(t *testing.T) {
	t.Parallel()
	e := New(t)
	var byOthers, byFourth, resets, repeats atomic.Int64
	var resetting atomic.Bool
	var orders sync.Map
	noteOrder := func(r *http.Request) {
		if order := r.URL.Query().Get("order"); order != "" {
			if _, seen := orders.LoadOrStore(order, true); seen {
				repeats.Add(1)
			}
		}
	}
	servers := e.Servers("app", 4)
	for _, server := range servers[:3] {
		server.Serve(func(_ http.ResponseWriter, r *http.Request) {
			noteOrder(r)
			byOthers.Add(1)
		})
	}
	g := e.Gateway("web").Save()
	g.Route("app")
	at := At(g.Address(), 80)
	e.Says(at, "/", http.StatusOK, "")

	t.Log("it refuses connections, which costs no request of any method, and then it is back")
	stop := e.Load(at, "/")
	awaitCount(e, "requests", &byOthers, byOthers.Load()+500)
	servers[3].Serve(func(w http.ResponseWriter, r *http.Request) {
		if noteOrder(r); resetting.Load() {
			resets.Add(1)
			reset(w)
		} else {
			byFourth.Add(1)
		}
	})
	awaitCount(e, "requests to the fourth", &byFourth, byFourth.Load()+20)
	stop()

	t.Log("it resets connections, which costs no GET, and then it is back")
	stop = e.Load(at, "/", http.MethodGet)
	resetting.Store(true)
	const requests = 1000
	awaitCount(e, "requests", &byOthers, byOthers.Load()+requests)
	resetting.Store(false)
	t.Logf("it was tried %d times while the others answered %d requests", resets.Load(), requests)
	require.Positive(t, resets.Load())
	require.Less(t, resets.Load(), int64(requests/10), "it is avoided")
	awaitCount(e, "requests to the fourth", &byFourth, byFourth.Load()+20)
	stop()

	t.Log("a POST that it has read gets 502, and goes to no other")
	resetting.Store(true)
	resets.Store(0)
	var refused int64
	for order := range 200 {
		reply, err := at.Patient().Send(http.MethodPost, fmt.Sprint("/?order=", order))
		require.NoError(t, err)
		if reply.StatusCode != http.StatusOK {
			require.Equal(t, http.StatusBadGateway, reply.StatusCode)
			refused++
		}
	}
	t.Logf("%d of 200 POSTs got 502", refused)
	require.Positive(t, refused)
	require.Equal(t, resets.Load(), refused)
	require.Zero(t, repeats.Load())
}
