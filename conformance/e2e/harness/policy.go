package harness

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Target is the targetRef for Kind/name, or for Kind/name/section.
func Target(path string) string {
	kind, rest, _ := strings.Cut(path, "/")
	return fmt.Sprintf("{group: gateway.networking.k8s.io, kind: %s, name: %s}", kind, strings.Replace(rest, "/", ", sectionName: ", 1))
}

// Policy makes or replaces a TrafficPolicy with one target, which is written as for Target.
func (e *Env) Policy(name, target, spec string, args ...any) {
	e.Helper()
	e.Apply(`
apiVersion: gateway.portico.dev/v1alpha1
kind: TrafficPolicy
metadata: {name: %s}
spec:
  targetRefs: [%s]%s`, name, Target(target), indent(spec, args))
}

// DeletePolicy removes a TrafficPolicy.
func (e *Env) DeletePolicy(name string) {
	e.Helper()
	e.Delete(ours("TrafficPolicy", e.Namespace, name))
}

// ExpectPolicy waits until a TrafficPolicy has just these ancestors, as Kind/name and by name, and each
// has the condition for the policy's current generation.
func (e *Env) ExpectPolicy(name string, c Condition, ancestors ...string) {
	e.Helper()
	e.Eventually(fmt.Sprintf("TrafficPolicy %s to have %+v on %v", name, c, ancestors), func() error {
		policy := ours("TrafficPolicy", e.Namespace, name)
		var status gatewayv1.PolicyStatus
		if err := e.readStatus(policy, &status); err != nil {
			return err
		}
		isExpected := func(entry gatewayv1.PolicyAncestorStatus, ancestor string) bool {
			to := entry.AncestorRef
			return to.Kind != nil && fmt.Sprintf("%s/%s", *to.Kind, to.Name) == ancestor && c.in(entry.Conditions, policy.GetGeneration())
		}
		// Every release on the cluster reports on a target that does not exist.
		status.Ancestors = slices.DeleteFunc(status.Ancestors, func(entry gatewayv1.PolicyAncestorStatus) bool {
			return entry.ControllerName != ControllerName
		})
		slices.SortFunc(status.Ancestors, func(a, b gatewayv1.PolicyAncestorStatus) int {
			return strings.Compare(string(a.AncestorRef.Name), string(b.AncestorRef.Name))
		})
		if !slices.EqualFunc(status.Ancestors, ancestors, isExpected) {
			return fmt.Errorf("it is:\n%s", asYAML(policy))
		}
		return nil
	})
}
