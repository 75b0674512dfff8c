package harness

import (
	"fmt"
	"strings"
)

func (e *Env) awaitReply(at Endpoint, path, what string, condition func(Reply) bool) (reply Reply) {
	e.Helper()
	e.Eventually(fmt.Sprintf("%s%s %s", at, path, what), func() (err error) {
		if reply, err = at.Get(path); err == nil && !condition(reply) {
			err = fmt.Errorf("%s %v: %s", reply.Status, reply.Header, reply.Text)
		}
		return err
	})
	return reply
}

// Ask gives the first reply that comes, whatever it says.
func (e *Env) Ask(at Endpoint, path string) Reply {
	e.Helper()
	return e.awaitReply(at, path, "to be answered", func(Reply) bool { return true })
}

// Says waits until a path is answered with the status, and with a body that holds the text.
func (e *Env) Says(at Endpoint, path string, status int, text string) Reply {
	e.Helper()
	return e.awaitReply(at, path, fmt.Sprintf("to say %d %q", status, text), func(reply Reply) bool {
		return reply.StatusCode == status && strings.Contains(reply.Text, text)
	})
}

// Reaches waits until a request to the endpoint is answered by the echo pod.
func (e *Env) Reaches(at Endpoint, pod string) Reply {
	e.Helper()
	return e.awaitReply(at, "/", "to lead to "+pod, func(reply Reply) bool { return reply.Pod == pod })
}

// Ping checks that this Gateway's proxy, and no other, answers at the endpoint.
func (g *Gateway) Ping(at Endpoint) error {
	reply, err := at.Get("/ping")
	if err == nil && !strings.Contains(reply.Header.Get("Location"), g.pong()) {
		err = fmt.Errorf("%s, Location %q", reply.Status, reply.Header.Get("Location"))
	}
	return err
}

// Serves waits until this Gateway's proxy answers at the endpoint.
func (g *Gateway) Serves(at Endpoint) {
	g.Helper()
	g.Eventually(fmt.Sprintf("%s to answer at %s", g.Name, at), func() error { return g.Ping(at) })
}
