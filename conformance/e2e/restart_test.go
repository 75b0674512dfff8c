//go:build testcluster

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	. "portico/conformance/e2e/harness"
)

const controllerUser = "system:serviceaccount:portico-system:portico"

// write is a line of the test cluster's audit log.
type write struct {
	Verb       string
	RequestURI string
	User       struct{ Username string }
	ObjectRef  struct{ Resource string }
}

// auditLog reads the controller's writes, from where the last read ended.
type auditLog struct {
	t      *testing.T
	offset int
}

func (a *auditLog) next() []write {
	a.t.Helper()
	content, err := os.ReadFile(filepath.Join(os.Getenv("CLUSTER_DIR"), "log", "audit.log"))
	require.NoError(a.t, err)
	complete := content[a.offset : bytes.LastIndexByte(content, '\n')+1]
	a.offset += len(complete)
	var writes []write
	for line := range bytes.Lines(complete) {
		var w write
		require.NoError(a.t, json.Unmarshal(line, &w))
		if w.User.Username == controllerUser {
			writes = append(writes, w)
		}
	}
	return writes
}

// awaitRest waits until three renewals of the lease have gone by with no other write.
func (a *auditLog) awaitRest(e *Env) {
	e.Helper()
	a.next()
	renewals, last := 0, write{}
	e.Eventually("the controller to come to rest", func() error {
		for _, w := range a.next() {
			if renewals++; w.ObjectRef.Resource != "leases" {
				renewals, last = 0, w
			}
		}
		if renewals < 3 {
			return fmt.Errorf("its last write was %+v", last)
		}
		return nil
	})
}

// This runs alone, so that every write in the audit log is one that nothing asked for.
func TestRestartedControllerWritesNothing(t *testing.T) {
	e := New(t)
	awaitNoGateways(e)
	e.Backend("app")
	e.Certificate("shop", "shop.test")
	busy := e.Gateway("busy").ClassParameters(`
service: {annotations: {example.com/note: class}}
workload: {resources: {requests: {cpu: "0.01", memory: 0.0625Gi}}, disruptionBudget: {maxUnavailable: 1}}
pools:
  - {name: a, autoscaling: {minReplicas: 1, maxReplicas: 2}}
  - {name: b, kind: StatefulSet}
  - {name: c, kind: DaemonSet}`)
	busy.Listeners = append(busy.Listeners, HTTPSListener(443, "shop"))
	busy.Labels = map[string]string{"team": "shop"}
	busy.Save().Route("app")
	broken := e.Gateway("broken").Parameters(internalService).Save()
	at, sameBroken := nodePortOf(broken), pinDataPlane(broken)
	broken.DeleteParameters()
	broken.Expect(False("Accepted", "InvalidParameters", ""))
	proxies := 1 + len(busy.Pods().Ready(2+len(e.Nodes())))
	e.Reaches(At(busy.Address(), 80), "app")
	sameBusy := busy.Pods().Pin()
	audit := auditLog{t: t}
	audit.awaitRest(e)

	t.Log("every controller is replaced")
	controllers := e.System().ControllerPods("portico")
	old := controllers.DeleteAll()
	pods := controllers.ReadyAnd(len(old), "that are new", NotAmong(old))
	Await(e.System(), "portico", "to pass to a new pod", func(lease *coordinationv1.Lease) bool {
		holder := lease.Spec.HolderIdentity
		return holder != nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return strings.Contains(*holder, pod.Name) })
	})

	t.Log("a minute at rest")
	count := map[string]int{}
	e.Throughout(time.Minute, "no write but to the lease", func() error {
		for _, w := range audit.next() {
			// A TokenReview stores nothing; it is how a proxy that reconnects is recognised.
			if count[w.ObjectRef.Resource]++; w.ObjectRef.Resource != "leases" && w.ObjectRef.Resource != "tokenreviews" {
				return fmt.Errorf("%s %s", w.Verb, w.RequestURI)
			}
		}
		return nil
	})
	require.NotZero(t, count["leases"], "the audit log shows the controller's writes")
	require.LessOrEqual(t, count["tokenreviews"], proxies*(len(old)+1), "each proxy reconnects once for each controller that went")

	t.Log("a Gateway with invalid parameters still follows its routes")
	broken.Route("app")
	e.Reaches(at, "app")
	sameBroken()
	sameBusy()
}
