// Handshakes is a load generator that makes a new TLS connection for each request. It prints how many
// requests it made, and fails if one does. With wrk, the server decides whether sessions resume, and
// OpenSSL's client costs several times what the server does.
package main

import (
	"bufio"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

func main() {
	address := flag.String("address", "", "HOST:PORT of the server")
	name := flag.String("name", "", "the server's name")
	request := flag.String("request", "", "a whole HTTP/1.1 request that asks to close the connection")
	clients := flag.Int("clients", 1, "connections at a time")
	duration := flag.Duration("duration", time.Second, "how long to begin new connections for")
	resume := flag.Bool("resume", false, "resume the session of each client's first connection")
	flag.Parse()

	var count atomic.Int64
	var group sync.WaitGroup
	end := time.Now().Add(*duration)
	for range *clients {
		// Every peer has this key exchange.
		config := &tls.Config{ServerName: *name, InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}}
		if *resume {
			config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		}
		group.Go(func() {
			for mustResume := false; time.Now().Before(end); mustResume = *resume {
				if err := ask(*address, config, *request, mustResume); err != nil {
					log.Fatal(err)
				}
				count.Add(1)
			}
		})
	}
	group.Wait()
	fmt.Println(count.Load())
}

func ask(address string, config *tls.Config, request string, mustResume bool) error {
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if mustResume && !conn.ConnectionState().DidResume {
		return errors.New("the session was not resumed")
	}
	if err := conn.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
