package harness

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Apply formats a YAML stream and applies it server-side, so a field left out of a later version
// of an object is removed. A cluster-scoped object is deleted when the test ends.
func (e *Env) Apply(format string, args ...any) {
	e.Helper()
	for document := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n---\n") {
		object, err := e.apply(document)
		require.NoError(e, err, document)
		if object.GetNamespace() == "" {
			e.deleteAtEnd(object)
		}
	}
}

// Admit is the API server's verdict on one object, which is not stored.
func (e *Env) Admit(format string, args ...any) error {
	e.Helper()
	_, err := e.apply(fmt.Sprintf(format, args...), client.DryRunAll)
	return err
}

func (e *Env) apply(document string, options ...client.ApplyOption) (*unstructured.Unstructured, error) {
	e.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(e, yaml.UnmarshalStrict([]byte(document), &object.Object), document)
	namespaced, err := e.Client.IsObjectNamespaced(object)
	require.NoError(e, err)
	if namespaced {
		object.SetNamespace(e.Namespace)
	}
	options = append(options, client.FieldOwner("e2e"), client.ForceOwnership)
	return object, e.Client.Apply(e.Context(), client.ApplyConfigurationFromUnstructured(object), options...)
}

// Patch merges YAML into an object, as another controller or `kubectl patch` would.
func (e *Env) Patch(object client.Object, format string, args ...any) {
	e.Helper()
	patch, err := yaml.YAMLToJSONStrict(fmt.Appendf(nil, format, args...))
	require.NoError(e, err)
	require.NoError(e, e.Client.Patch(e.Context(), object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner("stranger")))
}

// Delete asks for an object's deletion and does not wait for it.
func (e *Env) Delete(object client.Object) {
	e.Helper()
	require.NoError(e, e.Client.Delete(e.Context(), object))
}

// List fills the list with the namespace's objects that have the labels.
func (e *Env) List(list client.ObjectList, labels client.MatchingLabels) {
	e.Helper()
	require.NoError(e, e.Client.List(e.Context(), list, client.InNamespace(e.Namespace), labels))
}

type pointerTo[T any] interface {
	*T
	client.Object
}

// Get waits until the object exists.
func Get[T any, P pointerTo[T]](e *Env, name string) P {
	e.Helper()
	return Await(e, name, "to exist", func(P) bool { return true })
}

// Await waits until the object exists and satisfies the condition.
func Await[T any, P pointerTo[T]](e *Env, name, what string, condition func(P) bool) P {
	e.Helper()
	var object P
	e.Eventually(fmt.Sprintf("%T %s %s", object, name, what), func() error {
		object = new(T)
		if err := e.Client.Get(e.Context(), client.ObjectKey{Namespace: e.Namespace, Name: name}, object); err != nil {
			return err
		}
		if !condition(object) {
			return fmt.Errorf("it is:\n%s", asYAML(object))
		}
		return nil
	})
	return object
}

// AwaitGone waits until the object no longer exists.
func AwaitGone[T any, P pointerTo[T]](e *Env, name string) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%T %s to be gone", P(nil), name), func() error {
		err := e.Client.Get(e.Context(), client.ObjectKey{Namespace: e.Namespace, Name: name}, P(new(T)))
		if errors.IsNotFound(err) {
			return nil
		}
		return fmt.Errorf("it is still there (error: %v)", err)
	})
}

func asYAML(object client.Object) []byte {
	object.SetManagedFields(nil)
	text, _ := yaml.Marshal(object)
	return text
}
