//go:build testcluster

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

// setClassOnCreate does what a cloud's load balancer controller does to new Services.
func setClassOnCreate(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{
		UID:       review.Request.UID,
		Allowed:   true,
		PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch:     []byte(`[{"op": "add", "path": "/spec/loadBalancerClass", "value": "example.com/cloud"}]`),
	}
	_ = json.NewEncoder(w).Encode(review)
}

// The test cluster's API server shares this process's loopback, and so can call the webhook.
func TestCloudControllersChangesStay(t *testing.T) {
	t.Parallel()
	webhook := httptest.NewTLSServer(http.HandlerFunc(setClassOnCreate))
	t.Cleanup(webhook.Close)
	e := New(t)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	e.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: class.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]`,
		e.Namespace, webhook.URL, base64.StdEncoding.EncodeToString(ca))
	e.Eventually("the webhook to take effect", func() error {
		// A class is valid only for a LoadBalancer, so this Service is refused once it is mutated.
		err := e.Admit(`{apiVersion: v1, kind: Service, metadata: {name: probe}, spec: {ports: [{port: 9}]}}`)
		if err == nil || !strings.Contains(err.Error(), "loadBalancerClass") {
			return fmt.Errorf("the probe's error is %v", err)
		}
		return nil
	})

	g := e.Gateway("web").Save()
	e.Patch(g.Service(), `metadata: {annotations: {example.com/balancer-id: lb-1}}`)
	g.Listeners = append(g.Listeners, Listener("HTTP", 8080))
	s := g.Save().AwaitService("to gain a port", func(s *corev1.Service) bool { return len(s.Spec.Ports) == 2 })
	require.Equal(t, new("example.com/cloud"), s.Spec.LoadBalancerClass)
	require.Equal(t, "lb-1", s.Annotations["example.com/balancer-id"])
}
