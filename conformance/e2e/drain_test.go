//go:build testcluster

package e2e

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	. "portico/conformance/e2e/harness"
)

func TestProxiesRollAndScaleDownUnderLoad(t *testing.T) {
	t.Parallel()
	e := New(t)
	var held atomic.Int64
	release := make(chan struct{})
	e.Servers("app", 1)[0].Serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			held.Add(1)
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		_, _ = io.WriteString(w, "done")
	})
	// No wait is as long as this drain, so a pod that ends has ended because it was idle.
	const spec = `workload: {replicas: %d, threads: %d, shutdown: {delay: 10s, drain: 10m}}`
	g := e.Gateway("web").Parameters(spec, 1, 1).Save()
	g.Route("app")
	at := At(g.Address(), 80)
	e.Says(at, "/", http.StatusOK, "done")
	pods := g.Pods().Ready(1)
	stop := e.Load(at, "/")

	t.Log("they roll, with a request in flight by each version of HTTP")
	type outcome struct {
		*http.Response
		err error
	}
	outcomes := make(chan outcome, 2)
	for _, http2 := range []bool{false, true} {
		client := http.Client{Transport: at.Transport(http2)}
		go func() {
			response, err := client.Post("http://"+at.String()+"/held", "", nil)
			outcomes <- outcome{response, err}
		}()
	}
	awaitCount(e, "requests in flight", &held, 2)
	g.Parameters(spec, 1, 2)
	e.Refuses(pods[0], 80)
	_, err := e.Fetch(pods[0], e.Port(pods[0], "health"), "/readyz")
	require.ErrorContains(t, err, "shutting down")
	close(release)
	for range 2 {
		got := <-outcomes
		require.NoError(t, got.err)
		body, err := io.ReadAll(got.Body)
		require.NoError(t, err)
		require.Equal(t, "done", string(body))
		require.True(t, got.ProtoMajor == 2 || got.Close, "Connection: close")
	}
	g.Pods().Replaced(pods, 1)

	t.Log("three roll, and then scale down")
	pods = g.Parameters(spec, 3, 2).Pods().Ready(3)
	pods = g.Parameters(spec, 3, 1).Pods().Replaced(pods, 3)
	g.Parameters(spec, 1, 1).Pods().ScaledDown(pods, 1)
	stop()
}
