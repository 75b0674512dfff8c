package harness

import (
	"fmt"
	"os"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AppStatus is a WasmApp's.
type AppStatus struct {
	Digest     string             `json:"digest"`
	TargetPort int                `json:"targetPort"`
	Conditions []metav1.Condition `json:"conditions"`
}

// Component is the quickstart's app, which answers with its GREETING. Each version has its own digest.
func (e *Env) Component(version string) []byte {
	e.Helper()
	component, err := os.ReadFile("../../examples/quickstart/hello.wasm")
	require.NoError(e, err)
	// A custom section, with the version as its name.
	return append(append(component, 0, byte(len(version)+1), byte(len(version))), version...)
}

// App makes or replaces a WasmApp.
func (e *Env) App(name, spec string, args ...any) {
	e.Helper()
	e.Apply(`
apiVersion: gateway.portico.dev/v1alpha1
kind: WasmApp
metadata: {name: %s}
spec: %s`, name, indent(spec, args))
}

// DeleteApp removes a WasmApp.
func (e *Env) DeleteApp(name string) {
	e.Helper()
	e.Delete(ours("WasmApp", e.Namespace, name))
}

// ExpectApp waits for a condition on a WasmApp's current generation.
func (e *Env) ExpectApp(name string, c Condition) (status AppStatus) {
	e.Helper()
	e.Eventually(fmt.Sprintf("WasmApp %s to have %+v", name, c), func() error {
		app := ours("WasmApp", e.Namespace, name)
		if err := e.Client.Get(e.Context(), client.ObjectKeyFromObject(app), app); err != nil {
			return err
		}
		fields, _, _ := unstructured.NestedMap(app.Object, "status")
		status = AppStatus{}
		require.NoError(e, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status))
		if !c.in(status.Conditions, app.GetGeneration()) {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	return status
}

// RouteToApp sends the requests for /<app> to a WasmApp of the Gateway's namespace.
func (g *Gateway) RouteToApp(app string) {
	g.Helper()
	g.applyRoute(app, `
      matches: [{path: {value: /%[1]s}}]
      backendRefs: [{group: gateway.portico.dev, kind: WasmApp, name: %[1]s}]`, app)
}

// Says waits until a path is answered with the status, and with a body that holds the text.
func (e *Env) Says(at Endpoint, path string, status int, text string) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s%s to say %d %q", at, path, status, text), func() error {
		reply, err := at.Get(path)
		if err == nil && (reply.StatusCode != status || !strings.Contains(reply.Text, text)) {
			err = fmt.Errorf("%s: %s", reply.Status, reply.Text)
		}
		return err
	})
}

// CurlFromPod gives what a new pod gets from the URL.
func (e *Env) CurlFromPod(name, url string) string {
	e.Helper()
	e.Apply(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  restartPolicy: Never
  containers:
    - name: curl
      image: localhost/curl:test
      args: [--silent, --fail, --max-time, "3", --retry, "60", --retry-delay, "1", --retry-all-errors, %q]
      securityContext: %s`, name, url, restricted)
	done := Await(e, name, "to succeed", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	return e.Logs(*done, "curl", 50)
}
