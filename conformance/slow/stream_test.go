package slow

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

const configPort = "15010"

func TestProxyIsCutOffFromTheController(t *testing.T) {
	s := newShop(t)
	s.PathRoute("old", "app", 0)
	lonely, other := s.proxies[0], s.proxies[1]
	s.HasVersion(s.direct(lonely), "old", 0)
	stop, stopDirect := s.load(), s.Load(s.direct(lonely), "/shop")

	mend, began := cut(s.Env, lonely, configPort), time.Now()
	s.DeleteRoute("old")
	s.PathRoute("new", "app", 0)
	s.HasVersion(s.direct(other), "new", 0)
	s.AwaitConnected(lonely, false)
	t.Logf("it noticed after %v", time.Since(began).Round(100*time.Millisecond))
	s.AwaitMetric(lonely, "portico_proxy_config_age_seconds", func(age float64) bool { return age > 30 })
	s.HasVersion(s.direct(lonely), "old", 0)
	s.Pods().Ready(2)

	mend()
	began = time.Now()
	s.HasVersion(s.direct(lonely), "new", 0)
	t.Logf("it caught up after %v", time.Since(began).Round(100*time.Millisecond))
	s.Says(s.direct(lonely), "/old", http.StatusNotFound, "")
	stopDirect()
	stop()
}

// age gives the CA's certificate only a month more to live.
func age(e *Env, secret *corev1.Secret) {
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(e, err)
	pair.Leaf.NotAfter = time.Now().AddDate(0, 1, 0)
	der, err := x509.CreateCertificate(rand.Reader, pair.Leaf, pair.Leaf, pair.Leaf.PublicKey, pair.PrivateKey)
	require.NoError(e, err)
	secret.Data["tls.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	require.NoError(e, e.Client.Update(e.Context(), secret))
}

func TestStreamCertificatesRenew(t *testing.T) {
	s := newShop(t)
	stop, sameControllers := s.load(), s.controllers.Pin()
	controllers, first := s.controllers.Ready(2), s.CA()
	shown := func(controller corev1.Pod, ca string) (*x509.Certificate, error) {
		stream, err := s.Stream(controller, ca)
		if err != nil {
			return nil, err
		}
		return stream.ConnectionState().PeerCertificates[0], stream.Close()
	}
	nextCA := func(before ...string) (ca string) {
		s.Eventually("the proxies to be given another CA certificate", func() error {
			if ca = s.CA(); slices.Contains(before, ca) {
				return errors.New("it is the same")
			}
			return nil
		})
		return ca
	}
	reconnect := func() {
		mend := cut(s.Env, s.proxies[0], configPort)
		s.AwaitConnected(s.proxies[0], false)
		mend()
		s.change()
	}

	t.Log("the CA's certificate nears its end")
	secret := Get[corev1.Secret](s.System(), "portico-ca")
	age(s.Env, secret)
	renewed := nextCA(first, string(secret.Data["tls.crt"]))
	block, _ := pem.Decode([]byte(renewed))
	certificate, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)
	require.True(t, certificate.NotAfter.After(time.Now().AddDate(0, 11, 0)))
	for _, controller := range controllers {
		before, err := shown(controller, renewed)
		require.NoError(t, err)
		s.Eventually("a new server certificate, good also for those who have the old CA", func() error {
			now, err := shown(controller, first)
			if err == nil && !now.NotAfter.After(before.NotAfter) {
				err = errors.New("it is the same")
			}
			return err
		})
	}
	reconnect()

	t.Log("the CA's key is replaced")
	s.Delete(secret)
	replaced := nextCA(renewed)
	for _, controller := range controllers {
		s.Eventually("a certificate from the new CA", func() error {
			_, err := shown(controller, replaced)
			return err
		})
		_, err := shown(controller, renewed)
		require.ErrorAs(t, err, &x509.UnknownAuthorityError{})
	}
	s.change()
	reconnect()
	sameControllers()
	stop()
}
