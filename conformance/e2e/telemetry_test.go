//go:build testcluster

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"

	. "portico/conformance/e2e/harness"
)

func TestTelemetryParametersApplyLive(t *testing.T) {
	t.Parallel()
	const failedAttempt = "an attempt failed"
	e := New(t)
	collector := e.Collector()
	e.Servers("app", 1)[0].Serve(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("traceparent")) })
	e.Servers("down", 1)
	g := e.Gateway("web").Parameters("proxy: {}").Save()
	g.PathRoute("app", "app", 1)
	g.PathRoute("down", "down", 1)
	at := At(g.Address(), 80)
	e.HasVersion(at, "app", 1)
	e.Says(at, "/down", http.StatusBadGateway, "")
	pod, samePods := g.Pods().Ready(1)[0], g.Pods().Pin()

	// What the backend gets as its traceparent. A request that was given up and sent again would make two spans.
	parentAt := func(at Endpoint, path string) string { return e.Ask(at.Patient(), path).Text }
	// The last line that holds the text, with a request to the path before each look.
	logged := func(path, text string) (found string) {
		e.Eventually(fmt.Sprintf("%q in the log", text), func() error {
			_, _ = at.Get(path)
			log := e.Logs(pod, "proxy", 1000)
			for line := range strings.Lines(log) {
				if strings.Contains(line, text) {
					found = line
				}
			}
			if found == "" {
				return errors.New(log)
			}
			return nil
		})
		return found
	}
	require.Empty(t, parentAt(at, "/app/before"))

	t.Log("an access log in JSON, and traces")
	g.Parameters("proxy: {accessLog: {format: JSON}, tracing: {endpoint: %q}}", collector.URL)
	var line map[string]any
	require.NoError(t, json.Unmarshal([]byte(logged("/down?token=hush", `"path":"/down"`)), &line))
	route := "HTTPRoute/" + e.Namespace + "/"
	require.Subset(t, line, map[string]any{"status": 502.0, "reason": "unreachable", "route": route + "down", "backend": e.Namespace + "/down:80"})
	failed := collector.Span(line["trace_id"].(string))
	require.Equal(t, tracev1.Status_STATUS_CODE_ERROR, failed.GetStatus().GetCode())
	require.Empty(t, failed.ParentSpanId)
	require.Subset(t, failed.Fields, map[string]any{"portico.reason": "unreachable", "http.response.status_code": 502})
	for _, text := range []string{"/app/before", "hush", failedAttempt} {
		require.NotContains(t, e.Logs(pod, "proxy", 1000), text)
	}

	t.Log("the proxy's span is the caller's child and the backend's parent")
	const sampled, unsampled, caller = "11112222333344445555666677778888", "88887777666655554444333322221111", "0123456789abcdef"
	declined := fmt.Sprintf("00-%s-%s-00", unsampled, caller)
	require.Equal(t, declined, parentAt(at.With("traceparent", declined), "/app"))
	parent := parentAt(at.With("traceparent", fmt.Sprintf("00-%s-%s-01", sampled, caller)), "/app/cart")
	span := collector.Span(sampled)
	require.Equal(t, fmt.Sprintf("00-%s-%x-01", sampled, span.SpanId), parent)
	require.Equal(t, caller, fmt.Sprintf("%x", span.ParentSpanId))
	require.Equal(t, "GET "+route+"app", span.Name)
	require.Equal(t, tracev1.Span_SPAN_KIND_SERVER, span.Kind)
	require.WithinDuration(t, time.Now(), time.Unix(0, int64(span.StartTimeUnixNano)), 5*time.Minute)
	require.Greater(t, span.EndTimeUnixNano, span.StartTimeUnixNano)
	require.Subset(t, span.Fields, map[string]any{"service.name": e.Namespace + "/web", "url.path": "/app/cart", "http.response.status_code": 200})

	t.Log("text, and the debug level")
	g.Parameters("proxy: {logLevel: debug, accessLog: {format: Text}, tracing: {endpoint: %q}}", collector.URL)
	require.Contains(t, logged("/nowhere", " path=/nowhere "), " status=404 reason=no_route ")
	logged("/down", failedAttempt)
	require.Empty(t, collector.Trace(unsampled))

	t.Log("all off again")
	g.Parameters("proxy: {}")
	e.Eventually("tracing to end", func() error {
		if parent := parentAt(at, "/app"); parent != "" {
			return errors.New(parent)
		}
		return nil
	})
	attempts := strings.Count(e.Logs(pod, "proxy", 1000), failedAttempt)
	e.Consistently("a silent log", func() error {
		_, _ = at.Get("/down/after")
		if log := e.Logs(pod, "proxy", 1000); strings.Contains(log, "/down/after") || strings.Count(log, failedAttempt) > attempts+1 {
			return errors.New(log)
		}
		return nil
	})
	samePods()
}
