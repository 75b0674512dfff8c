package harness

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Fetch requests a path from a pod's port, by way of the API server.
func (e *Env) Fetch(pod corev1.Pod, port int, path string) (string, error) {
	body, err := e.Clientset.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, fmt.Sprint(port), path, nil).DoRaw(e.Context())
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, body)
	}
	return string(body), nil
}

// Answers waits until a pod's port gives a successful response that holds the text.
func (e *Env) Answers(pod corev1.Pod, port int, path, text string) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s:%d%s to say %q", pod.Name, port, path, text), func() error {
		body, err := e.Fetch(pod, port, path)
		if err == nil && !strings.Contains(body, text) {
			err = fmt.Errorf("it says %s", body)
		}
		return err
	})
}

// Refuses waits until nothing listens on a pod's port.
func (e *Env) Refuses(pod corev1.Pod, port int) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s to refuse connections to port %d", pod.Name, port), func() error {
		if _, err := e.Fetch(pod, port, "/"); err == nil || !strings.Contains(err.Error(), "connection refused") {
			return fmt.Errorf("the request's error is %v", err)
		}
		return nil
	})
}
