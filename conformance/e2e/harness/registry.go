package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

const (
	// RegistryPassword is the one that a Registry takes.
	RegistryPassword = "open sesame"
	registryUser     = "shop"
)

// Registry is Debian's docker-registry, with a certificate of its own and a login.
type Registry struct {
	*Env
	Host     string
	identity identity
	client   *http.Client
	tokens   bool
}

// Registry starts one that takes the password itself or, with tokens, sends clients to a token
// service with it. Its CA is in the ConfigMap registry-ca.
func (e *Env) Registry(tokens bool) *Registry {
	e.Helper()
	r := &Registry{Env: e, Host: ownEndpoint().String(), identity: e.identity(hostAddress), tokens: tokens}
	r.client = &http.Client{Transport: &http.Transport{TLSClientConfig: r.identity.trust}, Timeout: 30 * time.Second}
	dir := e.TempDir()
	write := func(name string, content []byte) string {
		require.NoError(e, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	certificate := write("tls.crt", r.identity.certificatePEM)
	var auth string
	if tokens {
		auth = fmt.Sprintf("token: {realm: %q, service: test, issuer: test, rootcertbundle: %q}", r.tokenService(), certificate)
	} else {
		hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
		require.NoError(e, err)
		auth = fmt.Sprintf("htpasswd: {realm: test, path: %q}", write("htpasswd", fmt.Appendf(nil, "%s:%s\n", registryUser, hash)))
	}
	config := fmt.Sprintf(`{version: 0.1, storage: {filesystem: {rootdirectory: %q}}, auth: {%s},
  http: {addr: %q, tls: {certificate: %q, key: %q}}}`, dir, auth, r.Host, certificate, write("tls.key", r.identity.keyPEM))

	server := exec.CommandContext(e.Context(), "docker-registry", "serve", write("config.yaml", []byte(config)))
	require.NoError(e, server.Start())
	e.Cleanup(func() { _ = server.Wait() })
	e.Eventually("the registry to start", func() error {
		response, err := r.client.Get("https://" + r.Host + "/v2/")
		if err == nil {
			err = response.Body.Close()
		}
		return err
	})
	e.publishCA("registry-ca", r.identity)
	return r
}

// Login puts a password for a host in a pull secret of the namespace.
func (e *Env) Login(secret, host, password string) {
	e.Helper()
	e.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: %s}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: %q}`, secret, dockerConfig(host, password))
}

func dockerConfig(host, password string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(registryUser+":"+password)))
}

// Push stores a component as a wasm artifact, and gives the digest of its manifest.
func (r *Registry) Push(repository, tag string, component []byte) string {
	r.Helper()
	base := fmt.Sprintf("https://%s/v2/%s/", r.Host, repository)
	blob := func(mediaType string, content []byte) map[string]any {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		upload := r.send(repository, http.MethodPost, base+"blobs/uploads/", "", nil).Get("Location")
		r.send(repository, http.MethodPut, upload+"&digest="+digest, "application/octet-stream", content)
		return map[string]any{"mediaType": mediaType, "digest": digest, "size": len(content)}
	}
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2,
		"mediaType":     manifestType,
		"config":        blob("application/vnd.wasm.config.v0+json", []byte(`{"architecture": "wasm", "os": "wasip2"}`)),
		"layers":        []any{blob("application/wasm", component)},
	})
	require.NoError(r, err)
	return r.send(repository, http.MethodPut, base+"manifests/"+tag, manifestType, manifest).Get("Docker-Content-Digest")
}

func (r *Registry) send(repository, method, url, contentType string, body []byte) http.Header {
	r.Helper()
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	require.NoError(r, err)
	request.Header.Set("Content-Type", contentType)
	request.SetBasicAuth(registryUser, RegistryPassword)
	if r.tokens {
		request.Header.Set("Authorization", "Bearer "+r.token(repository, "pull", "push"))
	}
	response, err := r.client.Do(request)
	require.NoError(r, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	require.Less(r, response.StatusCode, 300, "%s %s: %s", method, url, answer)
	return response.Header
}

// tokenService grants pulls of the scope that is asked for, to those who have the password.
func (r *Registry) tokenService() string {
	return r.serve(r.identity, func(w http.ResponseWriter, request *http.Request) {
		scope := strings.Split(request.FormValue("scope"), ":")
		if _, password, _ := request.BasicAuth(); password != RegistryPassword || len(scope) != 3 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"token": r.token(scope[1], "pull")})
	}) + "/token"
}

// token is a JWT as docker-registry wants them.
func (r *Registry) token(repository string, actions ...string) string {
	access := map[string]any{"type": "repository", "name": repository, "actions": actions}
	return r.identity.sign(registryUser, map[string]any{"access": []any{access}})
}
