package harness

import "time"

const (
	// Far beyond what any step needs: a busy machine must not fail a test.
	patience = 2 * time.Minute
	interval = 300 * time.Millisecond
	// How long to watch for something that must not happen, after its cause has been handled.
	vigil = 2 * time.Second
)

// Eventually polls until the check passes.
func (e *Env) Eventually(what string, check func() error) {
	e.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			e.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(interval)
	}
}

// Consistently fails if the check does, now or in the next moments.
func (e *Env) Consistently(what string, check func() error) {
	e.Helper()
	e.Throughout(vigil, what, check)
}

// Throughout fails if the check does at any point of the period.
func (e *Env) Throughout(period time.Duration, what string, check func() error) {
	e.Helper()
	for end := time.Now().Add(period); ; time.Sleep(interval) {
		last := time.Now().After(end)
		if err := check(); err != nil {
			e.Fatalf("expected %s: %v", what, err)
		}
		if last {
			return
		}
	}
}
