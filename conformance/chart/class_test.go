package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

type classParameters struct {
	metav1.PartialObjectMetadata
	Spec map[string]any `json:"spec"`
}

const withParameters = `gatewayClass: {name: edge, parameters: {service: {type: NodePort}}}`

func TestClass(t *testing.T) {
	rendered := render(t, `controllerName: example.com/edge`)
	class := only[gatewayv1.GatewayClass](t, rendered, "GatewayClass")
	assert.Equal(t, "portico", class.Name)
	assert.Equal(t, gatewayv1.GatewayClassSpec{ControllerName: "example.com/edge"}, class.Spec)
	assert.Equal(t, "keep", class.Annotations["helm.sh/resource-policy"])
	assert.Empty(t, rendered["GatewayClassParameters"])

	assert.Empty(t, render(t, `gatewayClass: {create: false}`)["GatewayClass"])
}

func TestClassRefersToItsParameters(t *testing.T) {
	rendered := render(t, withParameters)
	parameters := only[classParameters](t, rendered, "GatewayClassParameters")
	assert.Equal(t, parse[map[string]any](t, `service: {type: NodePort}`), parameters.Spec)
	assert.Equal(t,
		&gatewayv1.ParametersReference{Group: "gateway.portico.dev", Kind: "GatewayClassParameters", Name: parameters.Name},
		only[gatewayv1.GatewayClass](t, rendered, "GatewayClass").Spec.ParametersRef)
}

func TestParametersAreAHookOnlyWhileTheirCRDIsNew(t *testing.T) {
	hook := func(values string, options ...string) string {
		return only[classParameters](t, render(t, values, options...), "GatewayClassParameters").Annotations["helm.sh/hook"]
	}
	assert.Contains(t, hook(withParameters), "post-install")
	assert.Empty(t, hook(withParameters, "--api-versions=gateway.portico.dev/v1alpha1/GatewayClassParameters"))
	assert.Empty(t, hook(withParameters+"\ncrds: {install: false}"))
}

func TestAJobWaitsForTheCRDBeforeTheParametersAreMade(t *testing.T) {
	waits := func(values string, options ...string) (jobs []batchv1.Job) {
		for _, document := range render(t, values, options...)["Job"] {
			if job := parse[batchv1.Job](t, document); strings.Contains(job.Annotations["helm.sh/hook"], "post-install") {
				jobs = append(jobs, job)
			}
		}
		return jobs
	}
	jobs := waits(withParameters)
	require.Len(t, jobs, 1)
	assert.Equal(t, "-1", jobs[0].Annotations["helm.sh/hook-weight"])
	assert.Equal(t, []string{"await-crds"}, jobs[0].Spec.Template.Spec.Containers[0].Args)
	assert.Empty(t, waits(""))
	assert.Empty(t, waits(withParameters, "--api-versions=gateway.portico.dev/v1alpha1/GatewayClassParameters"))
}

func TestCRDsAreRenderedWholeAndKept(t *testing.T) {
	files, err := filepath.Glob(folder + "/files/crds/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	var want, got []any
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		want = append(want, parse[apiextensionsv1.CustomResourceDefinition](t, string(text)).Spec)
	}
	for _, document := range render(t, "")["CustomResourceDefinition"] {
		crd := parse[apiextensionsv1.CustomResourceDefinition](t, document)
		assert.Equal(t, "keep", crd.Annotations["helm.sh/resource-policy"], crd.Name)
		got = append(got, crd.Spec)
	}
	assert.ElementsMatch(t, want, got)

	assert.Empty(t, render(t, `crds: {install: false}`)["CustomResourceDefinition"])
}
