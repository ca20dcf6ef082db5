//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// noTarget is the limit of a figure that only informs.
const noTarget = 0

// figure is one row of the table. It holds if its value is within its limit.
type figure struct {
	setting, what, unit string
	value, limit        float64
}

func (f figure) holds() bool { return f.limit == noTarget || f.value <= f.limit }

// amount shows three significant digits, or all before the point.
func (f figure) amount(value float64) string {
	decimals := 0
	if value > 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(value))), 0), 3)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + f.unit
}

type report struct{ figures []figure }

// note adds a figure.
type note func(what string, value float64, unit string, limit float64)

// about returns the way to add the figures of one setting.
func (r *report) about(format string, args ...any) note {
	return func(what string, value float64, unit string, limit float64) {
		r.figures = append(r.figures, figure{fmt.Sprintf(format, args...), what, unit, value, limit})
	}
}

func (r *report) missed() error {
	var all []error
	for _, f := range r.figures {
		if !f.holds() {
			all = append(all, fmt.Errorf("%s: %s: %s, and the target is %g", f.setting, f.what, f.amount(f.value), f.limit))
		}
	}
	return errors.Join(all...)
}

// print writes a Markdown table.
func (r *report) print(w io.Writer) {
	fmt.Fprint(w, "| Setting | Figure | Measured | At most | Holds |\n|---|---|---|---|---|\n")
	for i, f := range r.figures {
		setting, limit, verdict := f.setting, "", ""
		if i > 0 && r.figures[i-1].setting == setting {
			setting = ""
		}
		if f.limit != noTarget {
			limit, verdict = fmt.Sprintf("%g %s", f.limit, f.unit), "yes"
		}
		if !f.holds() {
			verdict = "**no**"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s |\n", setting, f.what, f.amount(f.value), limit, verdict)
	}
}
