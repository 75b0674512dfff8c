//go:build testcluster

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	. "portico/conformance/e2e/harness"
)

func greet(e *Env, controller corev1.Pod, ca, kind, token string) (Stream, string) {
	e.Helper()
	stream, err := e.Stream(controller, ca)
	require.NoError(e, err)
	answer, err := stream.Ask(map[string]any{"type": kind, "token": token})
	require.NoError(e, err)
	return stream, answer
}

// keyLine is a line of the private key in a Secret.
func keyLine(e *Env, secret string) string {
	return strings.Split(string(Get[corev1.Secret](e, secret).Data["tls.key"]), "\n")[1]
}

func TestATokenGetsItsOwnGatewaysConfigAndNoOther(t *testing.T) {
	t.Parallel()
	e, stranger := New(t), New(t)
	gateway := func(name string) *Gateway {
		e.Certificate(name, name+".test")
		g := e.Gateway(name).Parameters(`workload: {replicas: 0}`)
		g.Listeners = []string{HTTPSListener(443, name)}
		return g.Save()
	}
	shop, bank := gateway("shop"), gateway("bank")
	ca := shop.CA()
	controllers := e.System().ControllerPods("portico").Now()
	require.NotEmpty(t, controllers)
	follow := func(controller corev1.Pod, g *Gateway) (stream Stream, config string) {
		token, key := e.Token(g.ObjectName(), StreamAudience), keyLine(e, g.Name)
		e.Eventually("the config of "+g.Name, func() error {
			stream, config = greet(e, controller, ca, "Hello", token)
			if !strings.Contains(config, g.Name+"-ping") || !strings.Contains(config, key) {
				return fmt.Errorf("the answer is %s", config)
			}
			return nil
		})
		return stream, config
	}
	refuses := func(controller corev1.Pod, what, token string) {
		for kind, refusal := range map[string]string{"Hello": `^\{"refused":"[^"]*"\}$`, "FetchCode": `^\{"size":0,"error":"[^"]*"\}$`} {
			stream, answer := greet(e, controller, ca, kind, token)
			require.Regexp(t, refusal, answer, what)
			rest, _ := io.ReadAll(stream)
			require.Empty(t, rest, what)
		}
	}
	stranger.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, shop.ObjectName())
	own := e.Token(shop.ObjectName(), StreamAudience)
	parts, others := strings.Split(own, "."), strings.Split(e.Token("default", StreamAudience), ".")

	for _, controller := range controllers {
		for g, neighbour := range map[*Gateway]*Gateway{shop: bank, bank: shop} {
			_, config := follow(controller, g)
			require.NotContains(t, config, keyLine(e, neighbour.Name))
			require.NotContains(t, config, neighbour.Name+"-ping")
		}
		for what, token := range map[string]string{
			"no token":                             "",
			"no JWT":                               "letmein",
			"another token's signature":            parts[0] + "." + parts[1] + "." + others[2],
			"the account's token for the API":      e.Token(shop.ObjectName()),
			"the account's token for someone else": e.Token(shop.ObjectName(), "example.com"),
			"another account of the namespace":     strings.Join(others, "."),
			"a namesake in another namespace":      stranger.Token(shop.ObjectName(), StreamAudience),
		} {
			refuses(controller, what, token)
		}
	}

	t.Log("a stream ends with its Gateway, and the token is good for no other")
	stream, _ := follow(controllers[0], shop)
	e.Delete(Get[gatewayv1.Gateway](e, "shop"))
	var err error
	for sequence := 1; err == nil; {
		var message string
		if message, err = stream.Ask(map[string]any{"type": "Ack", "sequence": sequence}); strings.Contains(message, `"update"`) {
			sequence++
		}
	}
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	refuses(controllers[0], "a Gateway that is gone", own)
}
