// Package e2e tests a Helm-installed Portico from outside, on a real cluster.
//
// Each test has its own namespace and most run in parallel, so no two may use the same host or
// node port. Files with the tag testcluster need the project's own cluster.
package e2e
