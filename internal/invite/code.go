// Package invite is the one-time code with which a machine enrols itself. The
// code holds a secret, and all that is needed to find a hub and to know it for one.
package invite

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// A code is reach1.REGION.SECRET.ROOTS.HUBS.CHECKSUM.
const (
	prefix = "reach1"
	fields = 6
	// pointBytes is the size of an uncompressed P-256 public key.
	pointBytes = 65
)

var encoding = base64.RawURLEncoding

// Code is an invite as its holder has it.
type Code struct {
	Region string
	// Secret is the only part that a hub is sent.
	Secret string
	Hubs   []string
	// roots are the public keys of the federation's roots.
	roots []*ecdsa.PublicKey
}

// New makes a code with a fresh secret, for the hubs of a region under the roots in rootsPEM.
func New(region string, hubs []string, rootsPEM []byte) (Code, error) {
	roots, err := pki.ParseCertificates(rootsPEM)
	if err != nil {
		return Code{}, err
	}
	code := Code{Region: region, Secret: rand.Text(), Hubs: hubs}
	for _, root := range roots {
		key, ok := root.PublicKey.(*ecdsa.PublicKey)
		if !ok || key.Curve != elliptic.P256() {
			return Code{}, errors.New("an invite can pin only ECDSA P-256 roots")
		}
		code.roots = append(code.roots, key)
	}
	return code, nil
}

// Hash is what a region stores in place of a secret. The secret is random, so a fast hash will do.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Encode writes the code as one word that needs no quoting in a shell.
func (c Code) Encode() string {
	var roots []byte
	for _, root := range c.roots {
		point, _ := root.Bytes() // New and Parse admit only valid keys.
		roots = append(roots, point...)
	}
	hubs := []byte(strings.Join(c.Hubs, ","))
	return withChecksum(prefix, c.Region, c.Secret, encoding.EncodeToString(roots), encoding.EncodeToString(hubs))
}

func withChecksum(parts ...string) string {
	body := strings.Join(parts, ".")
	return fmt.Sprintf("%s.%08x", body, crc32.ChecksumIEEE([]byte(body)))
}

var errDamaged = errors.New("the invite code is cut short or mistyped; copy all of it again")

// Parse reads a code, also one that was wrapped over several lines. Its errors never quote it.
func Parse(text string) (Code, error) {
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, "\uFEFF")), "")
	parts := strings.SplitN(text, ".", fields)
	if parts[0] != prefix {
		return Code{}, fmt.Errorf("this is not an invite code that this release reads; one from `reach auth invite` starts with %s", prefix)
	}
	if len(parts) != fields || withChecksum(parts[:fields-1]...) != text {
		return Code{}, errDamaged
	}
	points, badRoots := encoding.DecodeString(parts[3])
	hubs, badHubs := encoding.DecodeString(parts[4])
	if badRoots != nil || badHubs != nil || len(points) == 0 || len(hubs) == 0 {
		return Code{}, errDamaged
	}
	code := Code{Region: parts[1], Secret: parts[2], Hubs: strings.Split(string(hubs), ",")}
	for point := range slices.Chunk(points, pointBytes) {
		root, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
		if err != nil {
			return Code{}, errDamaged
		}
		code.roots = append(code.roots, root)
	}
	return code, nil
}
