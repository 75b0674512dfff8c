package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StreamAudience is what a proxy's token is issued for.
const StreamAudience = "gateway.portico.dev"

// Stream is a connection to the controller's config port, as a proxy makes it.
type Stream struct{ *tls.Conn }

// Token is one of a ServiceAccount. With no audience it is for the API server.
func (e *Env) Token(account string, audiences ...string) string {
	e.Helper()
	Get[corev1.ServiceAccount](e, account)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	issued, err := e.Clientset.CoreV1().ServiceAccounts(e.Namespace).CreateToken(e.Context(), account, request, metav1.CreateOptions{})
	require.NoError(e, err)
	return issued.Status.Token
}

// CA is the certificate that the Gateway's proxies are given to know the controller by.
func (g *Gateway) CA() string {
	g.Helper()
	return Get[corev1.ConfigMap](g.Env, g.ObjectName()).Data["ca.crt"]
}

// Stream connects to one controller, and trusts this CA alone.
func (e *Env) Stream(controller corev1.Pod, ca string) (Stream, error) {
	config := &tls.Config{ServerName: "controller.gateway.portico.dev", RootCAs: x509.NewCertPool()}
	require.True(e, config.RootCAs.AppendCertsFromPEM([]byte(ca)))
	address := At(controller.Status.PodIP, e.Port(controller, "config")).String()
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: patience}, "tcp", address, config)
	if err != nil {
		return Stream{}, err
	}
	e.Cleanup(func() { _ = conn.Close() })
	return Stream{conn}, conn.SetDeadline(time.Now().Add(patience))
}

// Ask sends a message, and gives the next that comes.
func (s Stream) Ask(message map[string]any) (string, error) {
	text, err := json.Marshal(message)
	if err != nil {
		return "", err
	}
	if _, err := s.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)); err != nil {
		return "", err
	}
	var length uint32
	if err := binary.Read(s, binary.BigEndian, &length); err != nil {
		return "", err
	}
	answer := make([]byte, length)
	_, err = io.ReadFull(s, answer)
	return string(answer), err
}
