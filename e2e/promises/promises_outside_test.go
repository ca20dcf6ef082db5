//go:build linux && outside

package main

import (
	"log"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/lab"
)

func TestMain(m *testing.M) {
	if err := lab.Isolate(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// TestOutsidePromises asks that every recovery happens and that nothing is lost. How fast is for the command to judge.
func TestOutsidePromises(t *testing.T) {
	r, err := measure(t.Context(), settings{trials: 1})
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	r.print(&table)
	t.Log("\n" + table.String())
	for _, row := range r.rows {
		if len(row.times) > 0 {
			continue
		}
		if err := row.broken(); err != nil {
			t.Error(err)
		}
		if row.total.of == 0 {
			t.Errorf("%s: %s: nothing was tried", row.event, row.claim)
		}
	}
}
