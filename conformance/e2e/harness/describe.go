package harness

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Logs gives the end of the log of a pod's container, or else why it cannot be read.
func (e *Env) Logs(pod corev1.Pod, container string, lines int64) string {
	options := &corev1.PodLogOptions{Container: container, TailLines: &lines}
	text, err := e.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(context.Background())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// describeIfFailed records the namespace before it is deleted.
func (e *Env) describeIfFailed() {
	if !e.Failed() {
		return
	}
	var (
		gateways gatewayv1.GatewayList
		events   corev1.EventList
		pods     corev1.PodList
		report   strings.Builder
	)
	for _, list := range []client.ObjectList{&gateways, &events, &pods} {
		if err := e.Client.List(context.Background(), list, client.InNamespace(e.Namespace)); err != nil {
			fmt.Fprintln(&report, err)
		}
	}
	for _, gateway := range gateways.Items {
		for _, c := range gateway.Status.Conditions {
			fmt.Fprintf(&report, "Gateway %s: %s=%s %s: %s\n", gateway.Name, c.Type, c.Status, c.Reason, c.Message)
		}
	}
	for _, event := range events.Items {
		if event.Type == corev1.EventTypeWarning {
			fmt.Fprintf(&report, "Warning on %s %s: %s\n", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Message)
		}
	}
	for _, pod := range pods.Items {
		fmt.Fprintf(&report, "Pod %s on %q: %s, ready %t\n", pod.Name, pod.Spec.NodeName, pod.Status.Phase, IsReady(pod))
		for _, container := range pod.Spec.Containers {
			fmt.Fprintf(&report, "log of %s:\n%s\n", container.Name, e.Logs(pod, container.Name, 15))
		}
	}
	e.Logf("the namespace %s at the end:\n%s", e.Namespace, &report)
}
