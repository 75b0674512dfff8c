// Package bench measures the control plane on a real cluster. It runs under `go test` for the sake of
// the harness, and fails on a wrong answer, never on a time. docs/performance.md has the method.
package bench
