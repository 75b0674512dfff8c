package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "portico/conformance/e2e/harness"
)

func TestRoutesChangeUnderLoad(t *testing.T) {
	t.Parallel()
	const edits, additions = 1000, 20
	e := New(t)
	colours := []string{"blue", "green"}
	for _, name := range colours {
		e.Backend(name)
	}
	// Each new route brings a backend that the proxy has not heard of.
	for n := range additions {
		e.Apply(`
apiVersion: v1
kind: Service
metadata: {name: new-%d}
spec: {selector: {app: blue}, ports: [{port: 80, targetPort: 3000}]}`, n)
	}
	g := e.Gateway("web").Save()
	at := At(g.Address(), 80)
	for version, name := range colours {
		g.PathRoute("live", name, -version)
		e.HasVersion(at, "live", -version)
	}
	samePods := g.Pods().Pin()
	stop := e.Load(at, "/live")

	t.Log("each edit moves the route to a backend that nothing else uses")
	for version := 1; version <= edits; version++ {
		g.PathRoute("live", colours[version%2], version)
	}
	e.HasVersion(at, "live", edits)

	t.Log("new routes go from 404 to 200")
	var waits []time.Duration
	for n := range additions {
		name := fmt.Sprint("new-", n)
		served := make(chan error, 1)
		e.Says(at, "/"+name, http.StatusNotFound, "")
		go func() { served <- awaitFirstOK(at, "/"+name) }()
		began := time.Now()
		g.PathRoute(name, name, 1)
		require.NoError(t, <-served, name)
		waits = append(waits, time.Since(began).Round(time.Millisecond))
	}
	slices.Sort(waits)
	t.Logf("a new route was served after %v at the median, and %v at most", waits[additions/2], waits[additions-1])
	stop()
	samePods()
}

// awaitFirstOK asks all but without a pause, and takes no other answer than 404 before the 200.
func awaitFirstOK(at Endpoint, path string) error {
	client := http.Client{Transport: at.Transport(false), Timeout: time.Minute}
	defer client.CloseIdleConnections()
	for end := time.Now().Add(2 * time.Minute); time.Now().Before(end); time.Sleep(time.Millisecond) {
		response, err := client.Head("http://" + at.String() + path)
		if err != nil {
			return err
		}
		if err := response.Body.Close(); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		if response.StatusCode != http.StatusNotFound {
			return fmt.Errorf("it was answered with %s", response.Status)
		}
	}
	return fmt.Errorf("%s is still not found", path)
}

func TestBackendRollsAndScalesUnderLoad(t *testing.T) {
	t.Parallel()
	e := New(t)
	backend := e.RollingBackend("app", 1, 1)
	g := e.Gateway("web").Save()
	g.Route("app")
	at := At(g.Address(), 80)
	e.Reaches(at, backend.Ready(1)[0].Name)
	stop := e.Load(at, "/")

	t.Log("it scales up")
	pods := e.RollingBackend("app", 3, 1).Ready(3)
	for _, pod := range pods {
		e.Reaches(at, pod.Name)
	}
	t.Log("it rolls")
	pods = e.RollingBackend("app", 3, 2).Replaced(pods, 3)
	t.Log("it scales down")
	e.Reaches(at, e.RollingBackend("app", 1, 2).ScaledDown(pods, 1)[0].Name)
	stop()
}

func TestCertificateRotatesUnderLoad(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("app")
	trust := e.Certificate("shop", "shop.test")
	g := e.Gateway("web")
	g.Listeners = []string{HTTPSListener(443, "shop")}
	g.Save().Route("app")
	strict := Endpoint{Host: g.Address(), Port: 443, TLS: trust}
	e.Reaches(strict, "app")
	samePods := g.Pods().Pin()

	stop := e.Load(AnyCertificate(strict.Host, "shop.test"), "/")
	for range 20 {
		strict.TLS = e.Certificate("shop", "shop.test")
		e.Reaches(strict, "app")
	}
	samePods()
	stop()
}
