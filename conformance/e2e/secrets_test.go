//go:build testcluster

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

// spellings gives a text as it is, and as it appears inside base64 at each of the three offsets.
func spellings(text string) []string {
	all := []string{text}
	for offset := range 3 {
		part := text[offset:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3])))
	}
	return all
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	e := New(t)
	e.Backend("app")
	trust := e.Certificate("shop", "shop.test")
	e.Certificate("spare", "spare.test")
	junk, password, variable := rand.Text(), rand.Text(), rand.Text()
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: %s}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}`
	certificate := Get[corev1.Secret](e, "shop").Data["tls.crt"]
	e.Apply(secret, "junk", junk, "-----BEGIN PRIVATE KEY-----\n"+junk+"!\n-----END PRIVATE KEY-----\n")
	e.Apply(secret, "mismatched", certificate, Get[corev1.Secret](e, "spare").Data["tls.key"])
	e.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: variable}, stringData: {value: %s}}`, variable)

	registry := e.Registry(false)
	registry.Push("shop/cart", "1", e.Component("1"))
	g := e.Gateway("web").ClassParameters(`
proxy: {logLevel: trace, accessLog: {format: JSON}}
registries: [{host: registry.test, mirror: %q, caCertificateRefs: [{namespace: %s, name: registry-ca}]}]`, registry.Host, e.Namespace)
	g.Listeners = []string{HTTPSListener(443, "shop"), HTTPSListener(444, "junk"), HTTPSListener(445, "mismatched")}
	g.Save().Route("app")
	e.Login("login", "registry.test", password)
	e.App("cart", `
source: {image: "registry.test/shop/cart:1", pullSecrets: [{name: login}]}
env: [{name: GREETING, valueFrom: {secretKeyRef: {name: variable, key: value}}}]`)
	g.RouteToApp("cart")
	at := Endpoint{Host: g.Address(), Port: 443, TLS: trust}
	e.Reaches(at, "app")
	g.ExpectListener("https-444", False("ResolvedRefs", "InvalidCertificateRef", ""))
	g.ExpectListener("https-445", False("ResolvedRefs", "InvalidCertificateRef", ""))
	e.ExpectApp("cart", False("Ready", "PullFailed", "unauthorized"))
	list := func(namespace string, what ...string) string {
		result := e.In(namespace).Command("kubectl", append([]string{"get", "--output=yaml"}, what...)...)
		require.Zero(t, result.Code, result.Stderr)
		return result.Stdout
	}
	secrets := list(e.Namespace, "secrets")

	// Each place, with a text that shows it to be the right one.
	type place struct{ text, holds string }
	places := map[string]place{}
	const inputs = "gateways,httproutes,wasmapps,services"
	places["the status of a failed pull"] = place{list(e.Namespace, "wasmapps"), "PullFailed"}
	e.Login("login", "registry.test", RegistryPassword)
	e.Says(at, "/cart", 200, variable)
	controllers := e.System().ControllerPods("portico").Now()
	token := e.Token("default", StreamAudience)
	greet(e, controllers[0], g.CA(), "Hello", token)

	places["status, Events and generated objects"] = place{list(e.Namespace, inputs+",events,configmaps,deployments,pods"), "InvalidCertificateRef"}
	places["the controller's namespace"] = place{list(e.System().Namespace, "events,configmaps"), e.Namespace}
	for _, pod := range append(controllers, g.Pods().Ready(1)...) {
		places["the log of "+pod.Name] = place{e.Logs(pod, pod.Spec.Containers[0].Name, 1<<20), "INFO"}
		for path, port := range map[string]string{"/metrics": "metrics", "/readyz": "health", "/livez": "health"} {
			text, err := e.Fetch(pod, e.Port(pod, port), path)
			require.NoError(t, err)
			places[pod.Name+path] = place{text, "o"}
		}
	}
	manifests := filepath.Join(t.TempDir(), "manifests.yaml")
	require.NoError(t, os.WriteFile(manifests, []byte(strings.Join([]string{
		secrets, list(e.Namespace, inputs+",configmaps"), list(e.Namespace, "gatewayclasses,gatewayclassparameters", g.Class),
	}, "---\n")), 0o600))
	printed := func(result Result, holds string) place { return place{result.Stdout + result.Stderr, holds} }
	places["render"] = printed(e.Exec(e.Binary(), "render", "-f", manifests), "InvalidCertificateRef")
	for _, format := range []string{"text", "json"} {
		places["status as "+format] = printed(e.Portico("status", "-o", format), "junk")
		places["explain as "+format] = printed(e.Portico("explain", "https://shop.test/cart", "-o", format), "cart:wasm")
	}

	values := map[string]string{
		"a key in use":      keyLine(e, "shop"),
		"a mismatched key":  keyLine(e, "mismatched"),
		"a key that is not": junk,
		"an app's variable": variable,
		"a wrong login":     base64.StdEncoding.EncodeToString([]byte("shop:" + password)),
	}
	shows := func(text, value string) bool {
		return slices.ContainsFunc(spellings(value), func(spelling string) bool { return strings.Contains(text, spelling) })
	}
	for what, value := range values {
		require.True(t, shows(secrets, value), "the search finds %s where it is", what)
	}
	values["a wrong password"], values["a password"] = password, RegistryPassword
	values["the CA's key"], values["a token"] = keyLine(e.System(), "portico-ca"), token
	for where, place := range places {
		require.Contains(t, place.text, place.holds, where)
		for what, value := range values {
			require.False(t, shows(place.text, value), "%s shows %s", where, what)
		}
	}
	t.Logf("%d values are in none of %d places", len(values), len(places))
}
