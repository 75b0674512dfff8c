// Command load-balancer plays the cloud's part in the test cluster: it gives each LoadBalancer
// Service an address, which kube-proxy then serves.
//
// It grants a spec.loadBalancerIP inside its pool and leaves a Service that asks for any other
// pending. A Service with a loadBalancerClass belongs to someone else.
package main

import (
	"context"
	"log"
	"net/netip"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// Addresses are handed out from the bottom, so tests can ask for those in 172.31.255.0/24.
var pool = netip.MustParsePrefix("172.31.0.0/16")

type balancer struct {
	api      typedcorev1.CoreV1Interface
	last     netip.Addr
	assigned map[types.UID]netip.Addr
}

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	b := balancer{
		api:      typedcorev1.NewForConfigOrDie(config),
		last:     pool.Addr(),
		assigned: map[types.UID]netip.Addr{},
	}
	for {
		log.Printf("the watch ended: %v", b.follow(context.Background()))
		time.Sleep(time.Second)
	}
}

// follow sees every Service once and then each change, until the watch ends.
func (b *balancer) follow(ctx context.Context) error {
	watch, err := b.api.Services("").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if service, ok := event.Object.(*corev1.Service); ok && event.Type != "DELETED" {
			// A conflict needs no retry: the change that caused it is the next event.
			if err := b.reconcile(ctx, service); err != nil {
				log.Printf("%s/%s: %v", service.Namespace, service.Name, err)
			}
		}
	}
	return nil
}

func (b *balancer) reconcile(ctx context.Context, service *corev1.Service) error {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil {
		return nil
	}
	status := &service.Status.LoadBalancer
	address, granted := b.addressFor(service)
	switch {
	case granted && (len(status.Ingress) != 1 || status.Ingress[0].IP != address.String()):
		status.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
	case !granted && len(status.Ingress) > 0:
		status.Ingress = nil
	default:
		return nil
	}
	_, err := b.api.Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return err
}

func (b *balancer) addressFor(service *corev1.Service) (netip.Addr, bool) {
	if asked := service.Spec.LoadBalancerIP; asked != "" {
		address, err := netip.ParseAddr(asked)
		return address, err == nil && pool.Contains(address)
	}
	if _, ok := b.assigned[service.UID]; !ok {
		b.last = b.last.Next()
		b.assigned[service.UID] = b.last
	}
	return b.assigned[service.UID], true
}
