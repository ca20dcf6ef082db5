// Package display lays out text for people at a terminal. Whatever users
// wrote stays text: it cannot move the cursor, change colours or break a row.
package display

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Escape writes control characters, direction overrides and invalid UTF-8 as Go escapes.
func Escape(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || (r == utf8.RuneError && size == 1) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}

// EscapeLines is [Escape] for text whose line breaks are meant.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// Milliseconds writes a duration as "1.25 ms".
func Milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
}

// Table aligns columns by the width that their text takes on screen.
type Table struct {
	// Indent starts each line.
	Indent string

	rows   [][]string
	widths []int
}

// NewTable starts a table with its headings.
func NewTable(headings ...any) *Table {
	t := &Table{}
	t.Add(headings...)
	return t
}

// Add appends a row. An empty cell shows as "-", so that columns can be counted.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = format(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(row[i]))
	}
	t.rows = append(t.rows, row)
}

func format(cell any) string {
	text := fmt.Sprint(cell)
	switch value := cell.(type) {
	case []string:
		text = strings.Join(value, ", ")
	case bool:
		if text = "no"; value {
			text = "yes"
		}
	}
	if text == "" {
		return "-"
	}
	return Escape(text)
}

// Print writes the table.
func (t *Table) Print(w io.Writer) {
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell)
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", t.widths[i]-uniseg.StringWidth(cell)+2))
			}
		}
		fmt.Fprintln(w, t.Indent+line.String())
	}
}

// Shorten cuts text that is longer than limit characters, and marks the cut.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit-1, text)
}
