package harness

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
)

// Issuer signs tokens with a key of its own.
type Issuer struct {
	env      *Env
	identity identity
}

// Issuer makes one with a new key.
func (e *Env) Issuer() Issuer { return Issuer{e, e.identity(hostAddress)} }

// Keys is the key set that its tokens are checked with.
func (i Issuer) Keys() string {
	point, err := i.identity.key.PublicKey.Bytes()
	require.NoError(i.env, err)
	encode := base64.RawURLEncoding.EncodeToString
	return fmt.Sprintf(`{"keys": [{"kty": "EC", "crv": "P-256", "x": %q, "y": %q}]}`, encode(point[1:33]), encode(point[33:]))
}

// Bearer is an Authorization header's value, with a token for the subject.
func (i Issuer) Bearer(subject string) string {
	return "Bearer " + i.identity.sign(subject, map[string]any{})
}

// sign makes a JWT whose issuer and audience are "test", with the further claims.
func (id identity) sign(subject string, claims map[string]any) string {
	encode := func(value map[string]any) string {
		text, _ := json.Marshal(value)
		return base64.RawURLEncoding.EncodeToString(text)
	}
	claims["iss"], claims["aud"], claims["sub"], claims["exp"] = "test", "test", subject, time.Now().Add(time.Hour).Unix()
	signed := encode(map[string]any{"typ": "JWT", "alg": "ES256", "x5c": [][]byte{id.der}}) + "." + encode(claims)
	hash := sha256.Sum256([]byte(signed))
	x, y, _ := ecdsa.Sign(rand.Reader, id.key, hash[:])
	signature := append(x.FillBytes(make([]byte, 32)), y.FillBytes(make([]byte, 32))...)
	return signed + "." + base64.RawURLEncoding.EncodeToString(signature)
}
