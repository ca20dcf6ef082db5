// Package enroll gets a new identity's credentials from a hub and saves them.
package enroll

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/transport/wire"
)

// Requester is an admin's connection to a hub.
type Requester interface {
	Request(ctx context.Context, method string, params, result any) error
}

// Identity says whose credentials were written, and where. It holds no secret.
type Identity struct {
	Name   string   `json:"name"`
	Region string   `json:"region"`
	Dir    string   `json:"dir"`
	Hubs   []string `json:"hubs"`
}

// Issue makes a key, has the hub certify it, and writes the credentials folder dir.
func Issue(ctx context.Context, admin Requester, request wire.IssueRequest, dir string) (Identity, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Identity{}, err
	}
	if err := checkWritable(dir); err != nil {
		return Identity{}, fmt.Errorf("nothing was issued: %w", err)
	}
	key, publicKey, err := creds.NewKey()
	if err != nil {
		return Identity{}, err
	}
	request.PublicKey = string(publicKey)
	var issued wire.Issued
	if err := admin.Request(ctx, wire.MethodIssue, request, &issued); err != nil {
		return Identity{}, err
	}
	bundle := creds.Bundle{RootsPEM: []byte(issued.Roots), CertPEM: []byte(issued.Certificate), KeyPEM: key, Token: issued.Token, Hubs: issued.Hubs}
	if err := creds.Write(dir, bundle); err != nil {
		return Identity{}, fmt.Errorf("%s was issued but not saved; issue it again: %w", issued.Name, err)
	}
	return Identity{Name: issued.Name, Region: issued.Region, Dir: dir, Hubs: issued.Hubs}, nil
}

// checkWritable rehearses the write, since issuing changes the identity's grants for good.
func checkWritable(dir string) error {
	undo, err := pki.Files{pki.RootsFile: nil, pki.CertFile: nil, pki.KeyFile: nil, "token": nil, "hubs.json": nil}.Create(dir)
	if err == nil {
		undo()
	}
	return err
}
