// Package doctor finds out why a client or a hub does not work, or soon will
// not. [Examine] looks from a client's machine at its credentials, at the way to
// each hub, and at what the hubs say of each other. [ExamineHub] looks at a
// hub's own files and ports. Checks run side by side, and none waits for long.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/fanout"
)

// DefaultTimeout is how long one step waits for an answer.
const DefaultTimeout = 3 * time.Second

// Grade is the outcome of a check.
type Grade string

// Warn is for what works now but needs attention. Fail is for what does not work.
const (
	OK   Grade = "ok"
	Warn Grade = "warn"
	Fail Grade = "fail"
)

// Check is one finding.
type Check struct {
	Grade Grade  `json:"status"`
	Name  string `json:"check"`
	// Subject is the file, address, hub or region that was checked.
	Subject string `json:"subject"`
	// Detail is what was found, or the cause of the trouble.
	Detail string `json:"detail"`
	// Next is the step to take, unless Detail names it.
	Next string `json:"next,omitempty"`
}

// Report is findings, in the order in which one depends on another.
type Report []Check

// Count returns how many checks have a grade.
func (r Report) Count(grade Grade) (n int) {
	for _, check := range r {
		if check.Grade == grade {
			n++
		}
	}
	return n
}

func (r *Report) add(grade Grade, name, subject, detail, next string) {
	*r = append(*r, Check{grade, name, subject, detail, next})
}

func (r *Report) ok(name, subject, format string, args ...any) {
	r.add(OK, name, subject, fmt.Sprintf(format, args...), "")
}

// Options say whom to examine.
type Options struct {
	// Creds is a credentials folder, or empty for the one that [creds.Find] finds.
	Creds string
	// Hubs are comma-separated addresses. The default is those in the credentials.
	Hubs string
	// Timeout bounds each step.
	Timeout time.Duration
}

// Examine checks all that a client depends on. What cannot be checked because
// an earlier check failed is left out.
func Examine(ctx context.Context, options Options) Report {
	var report Report
	timeout := cmp.Or(options.Timeout, DefaultTimeout)
	addresses, err := creds.ParseAddresses(options.Hubs)
	if err != nil {
		report.add(Fail, "hubs", options.Hubs, err.Error(), "")
		return report
	}
	credentials, err := creds.Find(options.Creds)
	if err != nil {
		report.add(Fail, "credentials", options.Creds, err.Error(), "")
	} else {
		if len(addresses) == 0 {
			addresses = credentials.Hubs()
		}
		renewIfExpired(ctx, credentials, addresses, timeout)
		report.credentials(credentials, time.Now())
		if len(addresses) == 0 {
			report.add(Fail, "hubs", credentials.Dir(), "the credentials name no hub", "pass --hub HOST:PORT or set REACH_HUB_ADDR")
		}
	}

	visits := fanout.Map(addresses, func(address string) *visit {
		v := &visit{address: address, creds: credentials, timeout: timeout}
		v.run(ctx)
		return v
	})
	report.acceptance(visits)
	for _, v := range visits {
		report = append(report, v.Report...)
	}
	for _, region := range regionsOf(visits) {
		report.region(region, time.Now())
	}
	return report
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
