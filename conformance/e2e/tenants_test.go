package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	. "portico/conformance/e2e/harness"
)

func TestOneTenantHarmsNoOther(t *testing.T) {
	t.Parallel()
	e, other := New(t), New(t)
	e.Backend("app")
	other.Backend("app")
	// With one thread, whatever holds up a request holds up all.
	g := e.Gateway("web").Parameters(`workload: {threads: 1}`)
	g.Listeners = []string{`{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`}
	g.Save().PathRoute("shop", "app", 1)
	at := At(g.Address(), 80)
	e.HasVersion(at, "shop", 1)
	samePods := g.Pods().Pin()
	stop := e.Load(at, "/shop")

	route := func(name, rule string) {
		other.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec: {parentRefs: [{namespace: %s, name: web}], rules: [%s]}`, name, e.Namespace, rule)
	}
	matching := func(pattern string) string {
		return fmt.Sprintf(`{matches: [{path: {type: RegularExpression, value: %q}}], backendRefs: [{name: app, port: 80}]}`, pattern)
	}

	t.Log("broken objects are refused one by one")
	for name, broken := range map[string]struct{ rule, says string }{
		"explosive": {matching(`/.*a.{30}`), "regular expression"},
		"huge":      {matching(`/((a{100}){100}){100}`), "regular expression"},
		"unclosed":  {matching(`/(shop`), "regular expression"},
		"dangling":  {`{matches: [{path: {value: /dangling}}], backendRefs: [{name: absent, port: 80}]}`, "absent"},
		"borrowing": {fmt.Sprintf(`{matches: [{path: {value: /borrowing}}], backendRefs: [{namespace: %s, name: app, port: 80}]}`, e.Namespace), "ReferenceGrant"},
	} {
		route(name, broken.rule)
		Await(other, name, "to say what is wrong", func(route *gatewayv1.HTTPRoute) bool {
			return strings.Contains(fmt.Sprint(route.Status.Parents), broken.says)
		})
	}
	other.Says(at, "/borrowing", http.StatusInternalServerError, "")
	other.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: junk}, type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}`)
	broken := other.Gateway("broken").Parameters(`workload: {replicas: 0}`)
	broken.Listeners = []string{HTTPSListener(443, "junk")}
	broken.Save().ExpectListener("https-443", False("ResolvedRefs", "InvalidCertificateRef", ""))

	t.Log("a pattern on which a backtracking matcher would never end is asked for with its worst input")
	route("costly", matching(`/((a+)+b|a*c)`))
	worst := "/" + strings.Repeat("a", 16<<10) + "c"
	other.Says(at, worst, http.StatusOK, "")
	stopOther := other.Load(at, worst)
	for version := 2; version <= 10; version++ {
		g.PathRoute("shop", "app", version)
		e.HasVersion(at, "shop", version)
	}
	samePods()
	stopOther()
	stop()
}
