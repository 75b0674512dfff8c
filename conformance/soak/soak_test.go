// Package soak checks that the proxy and the controller stay the same size under long churn.
package soak

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

var duration = flag.Duration("duration", 20*time.Minute, "how long the churn lasts")

const (
	roundTime = 500 * time.Millisecond
	// So many of the routes that come and go exist at once.
	window = 20
)

// A gauge may grow by a share of itself and a fixed amount: an allocator's heap and the pools of
// connections both move a little.
var gauges = []struct {
	name, series       string
	unit, share, fixed float64
}{
	{"MiB", "process_resident_memory_bytes", MiB, 0.1, 1},
	{"descriptors", "process_open_fds", 1, 0, 5},
}

// churn makes one round of changes. No name is used twice, so whatever is kept by name piles up.
func churn(g *Gateway, at Endpoint, round int) {
	name := func(round int) string { return fmt.Sprint("r-", round) }
	g.PathRoute("live", "app", round)
	g.Apply(`
apiVersion: v1
kind: Service
metadata: {name: %s}
spec: {clusterIP: None, selector: {app: app}, ports: [{port: 80, targetPort: 3000}]}`, name(round))
	g.PathRoute(name(round), name(round), round)
	if round >= window {
		old := round - window
		g.HasVersion(at, name(old), old)
		g.DeleteRoute(name(old))
		g.Delete(Get[corev1.Service](g.Env, name(old)))
	}
	if round%10 == 0 {
		g.Certificate("shop", "shop.test")
		g.Listeners = []string{g.Listeners[0], Listener("HTTP", 20000+round/10%10000)}
		g.Save()
	}
	if round%120 == 0 {
		g.RollingBackend("app", 2, round)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func TestSoak(t *testing.T) {
	require.GreaterOrEqual(t, *duration, time.Minute, "--duration")
	e := New(t)
	e.RollingBackend("app", 2, 0).Ready(2)
	e.Certificate("shop", "shop.test")
	g := e.Gateway("web")
	g.Listeners = []string{HTTPSListener(443, "shop")}
	g.Save().PathRoute("live", "app", 0)
	at := AnyCertificate(g.Address(), "shop.test")
	e.HasVersion(at, "live", 0)
	controllers := e.System().ControllerPods("portico")
	pods := append(g.Pods().Ready(1), controllers.Now()...)
	sameProxies, sameControllers, stop := g.Pods().Pin(), controllers.Pin(), e.Load(at, "/live")

	// By pod, gauge, and quarter of the time.
	samples := make([][2][4][]float64, len(pods))
	rounds, pace := 0, time.NewTicker(roundTime)
	defer pace.Stop()
	for began := time.Now(); ; rounds++ {
		quarter := int(time.Since(began) * 4 / *duration)
		if quarter > 3 {
			break
		}
		churn(g, at, rounds)
		if rounds%5 == 0 {
			for p, pod := range pods {
				for n, gauge := range gauges {
					samples[p][n][quarter] = append(samples[p][n][quarter], e.Metric(pod, gauge.series)/gauge.unit)
				}
			}
		}
		<-pace.C
	}

	t.Logf("%d rounds of changes in %v; the median of each quarter:", rounds, *duration)
	for p, pod := range pods {
		for n, gauge := range gauges {
			var medians []float64
			for _, values := range samples[p][n] {
				require.NotEmpty(t, values, "a quarter went by with no sample")
				medians = append(medians, median(values))
			}
			t.Logf("%s %s: %.1f", pod.Name, gauge.name, medians)
			// The first quarter is for warming up.
			assert.LessOrEqual(t, medians[3], medians[1]*(1+gauge.share)+gauge.fixed, "%s of %s", gauge.name, pod.Name)
		}
	}
	stop()
	sameProxies()
	sameControllers()
}
