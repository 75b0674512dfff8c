package harness

import corev1 "k8s.io/api/core/v1"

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
