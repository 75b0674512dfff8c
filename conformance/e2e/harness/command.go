package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Binary is the `portico` that the images were built from.
func (e *Env) Binary() string {
	e.Helper()
	return filepath.Join(e.dist(), "bin", "portico")
}

func (e *Env) dist() string {
	e.Helper()
	require.NotEmpty(e, os.Getenv("DIST"), "DIST is unset: run the tests through make")
	return os.Getenv("DIST")
}

// Portico runs it in the namespace.
func (e *Env) Portico(args ...string) Result {
	e.Helper()
	return e.Command(e.Binary(), args...)
}

// Command runs a program in the namespace, which it must take as kubectl does.
func (e *Env) Command(program string, args ...string) Result {
	e.Helper()
	return e.Exec(program, append(args, "--namespace", e.Namespace)...)
}

// Exec runs a program with just these arguments.
func (e *Env) Exec(program string, args ...string) Result {
	e.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(e.Context(), program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		e.Fatalf("%s does not start: %v", program, err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
