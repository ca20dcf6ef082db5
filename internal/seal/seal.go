// Package seal encrypts small values that are stored in Raft, so that a data
// directory or a backup does not reveal them without the region's keys.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
)

const format = 1

// ErrUnreadable means that a value was sealed with other keys or for another use, or is damaged.
var ErrUnreadable = errors.New("the stored value cannot be decrypted with this region's keys; set it again")

// Box seals and opens values with one key.
type Box struct{ aead cipher.AEAD }

// New returns the box of a 32-byte key.
func New(key []byte) (*Box, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Box{aead}, err
}

// Seal encrypts value. It opens only with the same binding, which names what the value belongs to.
func (b *Box) Seal(value []byte, binding string) []byte {
	return b.aead.Seal([]byte{format}, nil, value, []byte(binding))
}

// Open decrypts what Seal returned.
func (b *Box) Open(sealed []byte, binding string) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] != format {
		return nil, ErrUnreadable
	}
	value, err := b.aead.Open(nil, nil, sealed[1:], []byte(binding))
	if err != nil {
		return nil, ErrUnreadable
	}
	return value, nil
}
