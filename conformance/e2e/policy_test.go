package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	. "portico/conformance/e2e/harness"
)

// shopRoute sends /admin, by the rule of that name, and all else to the Service shop.
func shopRoute(e *Env, parents string) {
	e.Helper()
	e.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: %s
  rules:
    - {name: admin, matches: [{path: {value: /admin}}], backendRefs: [{name: shop, port: 80}]}
    - {name: rest, backendRefs: [{name: shop, port: 80}]}`, parents)
}

func TestRestrictionsOfEveryLevelAddUp(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("shop")
	g := e.Gateway("web").Parameters("proxy: {trustedProxies: [0.0.0.0/0]}")
	g.Listeners = append(g.Listeners, Listener("HTTP", 8080))
	shopRoute(e, "[{name: web}]")
	e.Policy("gateway", "Gateway/web", "access: {deny: [192.0.2.1/32]}")
	e.Policy("listener", "Gateway/web/http-8080", "access: {deny: [192.0.2.2/32]}")
	e.Policy("route", "HTTPRoute/shop", "access: {deny: [192.0.2.3/32]}")
	e.Policy("rule", "HTTPRoute/shop/admin", "access: {allow: [192.0.2.0/24], deny: [192.0.2.4/32]}")
	address := g.Save().Address()
	for _, policy := range []string{"gateway", "listener", "route", "rule"} {
		e.ExpectPolicy(policy, True("Accepted"), "Gateway/web")
	}

	from := func(client, port int) Endpoint {
		return At(address, port).With("X-Forwarded-For", fmt.Sprintf("192.0.2.%d", client))
	}
	for _, c := range []struct {
		port    int
		path    string
		status  int
		keptOut map[int]bool
	}{
		{8080, "/admin", http.StatusOK, map[int]bool{1: true, 2: true, 3: true, 4: true}},
		{8080, "/", http.StatusOK, map[int]bool{1: true, 2: true, 3: true}},
		{80, "/admin", http.StatusOK, map[int]bool{1: true, 3: true, 4: true}},
		{80, "/", http.StatusOK, map[int]bool{1: true, 3: true}},
		{80, "/ping", http.StatusFound, map[int]bool{1: true}},
	} {
		for client := 1; client <= 5; client++ {
			status := c.status
			if c.keptOut[client] {
				status = http.StatusForbidden
			}
			e.Says(from(client, c.port), c.path, status, "")
		}
	}

	t.Log("a policy is removed")
	e.DeletePolicy("gateway")
	e.Says(from(1, 80), "/admin", http.StatusOK, "")

	t.Log("a rule that is not there closes its whole route")
	e.Policy("rule", "HTTPRoute/shop/amdin", "access: {deny: [192.0.2.4/32]}")
	e.ExpectPolicy("rule", False("Accepted", "TargetNotFound", "no section named amdin"), "Gateway/web")
	e.Says(from(5, 80), "/", http.StatusInternalServerError, "policy")
	g.Serves(from(5, 80))
}

func TestPolicyReportsOnEachAncestor(t *testing.T) {
	t.Parallel()
	e := New(t)
	for _, name := range []string{"east", "west"} {
		e.Gateway(name).Parameters("{workload: {replicas: 0}, service: {type: ClusterIP}}").Save()
	}
	e.Policy("first", "HTTPRoute/shop", "compression: [gzip]")
	e.ExpectPolicy("first", False("Accepted", "TargetNotFound", "does not exist"), "HTTPRoute/shop")

	shopRoute(e, "[{name: east}, {name: west}]")
	e.ExpectPolicy("first", True("Accepted"), "Gateway/east", "Gateway/west")
	shopRoute(e, "[{name: west}]")
	e.ExpectPolicy("first", True("Accepted"), "Gateway/west")

	t.Log("a younger policy sets the same field")
	e.Policy("second", "HTTPRoute/shop", "compression: [br]")
	e.ExpectPolicy("second", False("Accepted", "Conflicted", "first"), "Gateway/west")
	e.Policy("third", "HTTPRoute/shop", "compression: [br]\nmaxRequestBody: 1Mi")
	e.ExpectPolicy("third", True("Overridden"), "Gateway/west")
	e.ExpectPolicy("third", True("Accepted"), "Gateway/west")
	e.DeletePolicy("first")
	e.ExpectPolicy("second", True("Accepted"), "Gateway/west")

	e.Policy("listener", "Gateway/east/https", "maxRequestBody: 1Mi")
	e.ExpectPolicy("listener", False("Accepted", "TargetNotFound", "no section named https"), "Gateway/east")
}

func TestPolicyWithNoKeysFailsClosed(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("shop")
	shopRoute(e, "[{name: web}]")
	e.Policy("login", "HTTPRoute/shop/admin", `
jwt:
  jwks: {configMap: {name: keys, key: jwks.json}}
  claimsToHeaders: [{claim: sub, header: X-User}]`)
	issuer, at := e.Issuer(), At(e.Gateway("web").Save().Address(), 80)
	user := at.With("Authorization", issuer.Bearer("user-1")).With("X-User", "forged")
	keys := func(text string) {
		e.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: keys}, data: {jwks.json: %q}}`, text)
	}

	e.ExpectPolicy("login", False("Accepted", "Invalid", "its traffic is refused"), "Gateway/web")
	e.ExpectPolicy("login", False("ResolvedRefs", "InvalidKeys", "spec.jwt.jwks.configMap"), "Gateway/web")
	e.Reaches(at, "shop")
	e.Says(user, "/admin", http.StatusInternalServerError, "policy")

	keys(issuer.Keys())
	e.ExpectPolicy("login", True("Accepted"), "Gateway/web")
	require.NotContains(t, e.Says(user, "/admin", http.StatusOK, "user-1").Text, "forged")
	e.Says(at, "/admin", http.StatusUnauthorized, "")

	t.Log("the keys are spoilt")
	keys("{}")
	e.ExpectPolicy("login", False("ResolvedRefs", "InvalidKeys", "no key set"), "Gateway/web")
	e.Says(user, "/admin", http.StatusInternalServerError, "policy")
}
