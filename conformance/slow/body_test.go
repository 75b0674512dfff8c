package slow

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "portico/conformance/e2e/harness"
)

const bodySize = 5_000_000_000

// body is the same bytes each time, in no pattern that would hide a lost or repeated piece.
func body() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), bodySize) }

func digest(content io.Reader) string {
	hash := crc32.NewIEEE()
	size, err := io.Copy(hash, content)
	return fmt.Sprintf("%d bytes, sum %x, error %v", size, hash.Sum32(), err)
}

func transfer(at Endpoint, http2, upload bool) string {
	request, err := at.Request(http.MethodGet, "/file", nil)
	if err != nil {
		return err.Error()
	}
	if upload {
		request.Method, request.Body, request.ContentLength = http.MethodPut, io.NopCloser(body()), bodySize
	}
	client := http.Client{Transport: at.Transport(http2), Timeout: 10 * time.Minute}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if upload {
		return response.Header.Get("Received")
	}
	return digest(response.Body)
}

func TestFiveGigabytesPassInConstantMemory(t *testing.T) {
	e := New(t)
	e.Servers("app", 1)[0].Serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.Header().Set("Received", digest(r.Body))
		} else if r.URL.Path == "/file" {
			_, _ = io.Copy(w, body())
		}
	})
	trust := e.Certificate("shop", "shop.test")
	g := e.Gateway("web")
	g.Listeners = append(g.Listeners, HTTPSListener(443, "shop"))
	g.Save().Route("app")
	plain, secure := At(g.Address(), 80), Endpoint{Host: g.Address(), Port: 443, TLS: trust}
	e.Says(plain, "/", http.StatusOK, "")
	e.Says(secure, "/", http.StatusOK, "")
	proxy, want := g.Pods().Ready(1)[0], digest(body())
	memory := func() float64 { return e.ResidentMiB(proxy) }
	stop, before := e.Load(secure, "/"), memory()

	for _, at := range []Endpoint{plain, secure} {
		for _, upload := range []bool{true, false} {
			http2, done := at.TLS != nil, make(chan string, 1)
			go func() { done <- transfer(at, http2, upload) }()
			peak := memory()
			for ; len(done) == 0; time.Sleep(200 * time.Millisecond) {
				peak = max(peak, memory())
			}
			require.Equal(t, want, <-done)
			t.Logf("upload %t, HTTP/2 over TLS %t: the proxy had %.1f MiB at most, and %.1f MiB at the start", upload, http2, peak, before)
			require.Less(t, peak, before+32)
		}
	}
	stop()
}
