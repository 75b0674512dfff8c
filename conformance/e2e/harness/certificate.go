package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"time"

	"github.com/stretchr/testify/require"
)

// Certificate puts a new self-signed certificate in a Secret, and gives the configuration of a
// client that asks for the host and trusts nothing else.
func (e *Env) Certificate(secret, host string) *tls.Config {
	e.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(e, err)
	template := &x509.Certificate{
		DNSNames:  []string{host},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = host
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(e, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(e, err)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	e.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: %s}
type: kubernetes.io/tls
stringData: {tls.crt: %q, tls.key: %q}`,
		secret, certificatePEM, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificatePEM)
	return &tls.Config{ServerName: host, RootCAs: roots}
}
