// Package enroll gets a new identity's credentials from a hub and saves them.
package enroll

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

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
	wire.Grants
	Bearer bool `json:"bearer"`
	// Replica says that the name already had credentials.
	Replica    bool      `json:"replica"`
	ValidUntil time.Time `json:"valid_until"`
}

// Issue has a hub make credentials, and writes them to the folder dir.
func Issue(ctx context.Context, admin Requester, request wire.IssueRequest, dir string) (Identity, error) {
	return obtain(dir, request.Bearer, func(publicKey string) (enrolment wire.Enrolment, err error) {
		request.PublicKey = publicKey
		err = admin.Request(ctx, wire.MethodIssue, request, &enrolment)
		return enrolment, err
	})
}

// obtain makes a key, unless it is for a bearer, has ask certify it, and writes the folder dir.
func obtain(dir string, bearer bool, ask func(publicKey string) (wire.Enrolment, error)) (Identity, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Identity{}, err
	}
	if err := checkWritable(dir); err != nil {
		return Identity{}, fmt.Errorf("nothing was issued: %w", err)
	}
	var key, publicKey []byte
	if !bearer {
		if key, publicKey, err = creds.NewKey(); err != nil {
			return Identity{}, err
		}
	}
	e, err := ask(string(publicKey))
	if err != nil {
		return Identity{}, err
	}
	bundle := creds.Bundle{RootsPEM: []byte(e.Roots), CertPEM: []byte(e.Certificate), KeyPEM: key, Token: e.Token, Hubs: e.Hubs}
	if err := creds.Write(dir, bundle); err != nil {
		return Identity{}, fmt.Errorf("%s was issued but not saved; issue or invite it again: %w", e.Name, err)
	}
	return Identity{
		Name: e.Name, Region: e.Region, Dir: dir, Hubs: e.Hubs, Grants: e.Grants, Bearer: bearer, Replica: e.Replica, ValidUntil: e.ValidUntil,
	}, nil
}

// checkWritable rehearses the write, since asking changes grants or spends an invite for good.
func checkWritable(dir string) error {
	undo, err := pki.Files{pki.RootsFile: nil, pki.CertFile: nil, pki.KeyFile: nil, "token": nil, "hubs.json": nil}.Create(dir)
	if err == nil {
		undo()
	}
	return err
}
