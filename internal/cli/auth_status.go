package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/doctor"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/transport/wire"
)

// credentialsReport is what `reach auth status` finds. It holds no secret.
type credentialsReport struct {
	Name               string       `json:"name"`
	Region             string       `json:"region"`
	Dir                string       `json:"dir"`
	Bearer             bool         `json:"bearer"`
	ReadOnly           bool         `json:"read_only"`
	Hubs               []string     `json:"hubs"`
	CertificateExpires time.Time    `json:"certificate_expires,omitzero"`
	TokenExpires       time.Time    `json:"token_expires"`
	Roots              []rootReport `json:"roots"`
	Accepted           bool         `json:"accepted"`
	// Hub is the answer of the hub that accepted the credentials, and Error is why none did.
	Hub   *wire.AuthStatus `json:"hub,omitzero"`
	Error *wire.Error      `json:"error,omitzero"`
}

type rootReport struct {
	Fingerprint string    `json:"fingerprint"`
	Expires     time.Time `json:"expires"`
}

func authStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whose credentials these are, when they end, and what they may do",
		Long: `Show whose credentials these are, when they end, and whether a hub accepts them.
If none does, it still shows what the files say, and then fails with the cause.`,
		Example: "  reach auth status --creds checkout-creds",
		Args:    arguments(0, 0),
	}
	return clientCommand(cmd, func(s *session, _ []string) error {
		// Connecting may renew the files, so they are read afterwards.
		status, refusal := ask[wire.AuthStatus](s, wire.MethodAuthStatus, nil)
		credentials, err := creds.Find(s.credsDir)
		if err != nil {
			return err
		}
		report := reportOn(credentials)
		if report.Accepted = refusal == nil; report.Accepted {
			report.Hub = &status
		} else {
			report.Error = wire.Classify(refusal)
		}
		return showVerdict(cmd, report, report.describe, refusal)
	})
}

func reportOn(c *creds.Credentials) *credentialsReport {
	report := &credentialsReport{Name: c.Name(), Region: c.Region(), Dir: c.Dir(), Hubs: c.Hubs(), Bearer: c.Certificate() == nil, ReadOnly: c.ReadOnly()}
	_, report.TokenExpires = c.TokenLifetime()
	if !report.Bearer {
		report.CertificateExpires = c.Certificate().NotAfter
	}
	for _, root := range c.Roots() {
		report.Roots = append(report.Roots, rootReport{pki.Fingerprint(root), root.NotAfter})
	}
	return report
}

func (r *credentialsReport) describe(w io.Writer) {
	line := func(label, text string) {
		if text != "" {
			say(w, "%-12s %s", label, text)
		}
	}
	line("Identity", r.Name+"@"+r.Region)
	line("Folder", r.Dir)
	line("Hubs", strings.Join(r.Hubs, ", "))
	if r.Bearer {
		line("Certificate", "none: a bearer token works alone, and is not renewed")
	} else {
		line("Certificate", ending(r.CertificateExpires))
	}
	line("Token", ending(r.TokenExpires))
	for _, root := range r.Roots {
		line("Root", fmt.Sprintf("%.16s, %s", root.Fingerprint, ending(root.Expires)))
	}
	if r.ReadOnly && !r.Bearer {
		line("Note", "the folder is read-only: renewals are not saved, so replace it before the certificate ends")
	}
	if !r.Accepted {
		line("Accepted", "by no hub")
		return
	}
	line("Accepted", fmt.Sprintf("by hub %s of region %s, as %s", r.Hub.Node, r.Hub.Region, r.Hub.Identity))
	line("Roles", cmp.Or(strings.Join(r.Hub.Roles, ", "), "none in this region"))
	line("Provides", strings.Join(r.Hub.Provide, ", "))
	line("Endpoints", strings.Join(r.Hub.Endpoints, ", "))
	if r.Hub.JQ {
		line("Adapters", "may use jq")
	}
	if r.Hub.Retiring && (r.Bearer || r.ReadOnly) {
		line("Note", "the CA is being rotated: these files stop working at its finish, so have them issued anew")
	}
}

func ending(end time.Time) string { return doctor.Ending(end, time.Now()) }
