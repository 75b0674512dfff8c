package chart

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestClusterRoleHasNoWildcardAndWritesNoSecret(t *testing.T) {
	rules := only[rbacv1.ClusterRole](t, render(t, ""), "ClusterRole").Rules
	require.NotEmpty(t, rules)
	for _, rule := range rules {
		assert.NotContains(t, slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), "*")
		if slices.Contains(rule.Resources, "secrets") {
			assert.Subset(t, []string{"get", "list", "watch"}, rule.Verbs)
		}
	}
}

func TestReleasesInTwoNamespacesShareNoClusterRole(t *testing.T) {
	here, there := render(t, ""), render(t, "", "--namespace=other")
	assert.NotEqual(t, only[rbacv1.ClusterRole](t, here, "ClusterRole").Name, only[rbacv1.ClusterRole](t, there, "ClusterRole").Name)
	assert.NotEqual(t,
		only[rbacv1.ClusterRoleBinding](t, here, "ClusterRoleBinding").Name,
		only[rbacv1.ClusterRoleBinding](t, there, "ClusterRoleBinding").Name)
}
