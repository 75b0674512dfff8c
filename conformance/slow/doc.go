// Package slow holds the end-to-end tests that take long or break a part of the cluster. They run
// one at a time, and only on the project's own cluster.
package slow
