package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Figures stand between these lines of the page.
const (
	beginFigures = "<!-- Written by e2e/bench: %s -->\n"
	endFigures   = "<!-- End of figures -->\n"
)

// writePage replaces the figures in a Markdown file, and the chart that has its name.
func writePage(path string, outcomes []outcome) error {
	page, err := withFigures(path, map[string]string{"peers": peersTable(outcomes), "ways": waysTable(outcomes)})
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		return err
	}
	return os.WriteFile(strings.TrimSuffix(path, ".md")+".svg", []byte(chart(compare(outcomes))), 0o644)
}

// checkPage finds a fault of the page before minutes are spent on its figures.
func checkPage(path string) error {
	_, err := withFigures(path, map[string]string{"peers": "", "ways": ""})
	return err
}

func withFigures(path string, tables map[string]string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	page := strings.ReplaceAll(string(data), "\r\n", "\n")
	for name, table := range tables {
		begin := fmt.Sprintf(beginFigures, name)
		before, rest, _ := strings.Cut(page, begin)
		_, after, found := strings.Cut(rest, endFigures)
		if !found {
			return "", fmt.Errorf("%s lacks the line %q, or %q after it", path, strings.TrimSpace(begin), strings.TrimSpace(endFigures))
		}
		page = before + begin + "\n" + table + "\n" + endFigures + after
	}
	return page, nil
}

func peersTable(outcomes []outcome) string {
	var table strings.Builder
	table.WriteString("| Path | Peer | Agent-Reach | The peer | Times better | Floor | Goal |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, c := range compare(outcomes) {
		ratio, bounds := fmt.Sprintf("**%.2f**", c.ratio()), " | "
		if c.missed() {
			ratio += " (below the floor)"
		}
		if c.floor > 0 {
			bounds = fmt.Sprintf("%g | %g", c.floor, c.goal)
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s | %s |\n", c.title, c.peerTitle, c.measure.format(c.ours), c.measure.format(c.peer), ratio, bounds)
	}
	fmt.Fprintf(&table, "\nMedians of %d runs of %s, on %s.", outcomes[0].runs, outcomes[0].duration, machine())
	for _, o := range outcomes {
		if o.rate > 0 {
			fmt.Fprintf(&table, " Half of capacity was %s.", callRate.format(o.rate))
		}
	}
	return table.String() + "\n"
}

// waysTable has a column for each scenario without a peer.
func waysTable(outcomes []outcome) string {
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.targets != nil })
	var table strings.Builder
	table.WriteString("| Way |")
	for _, o := range outcomes {
		table.WriteString(english().Sprintf(" %d B | Of direct |", o.shape.PayloadBytes))
	}
	table.WriteString("\n|---|" + strings.Repeat("--:|--:|", len(outcomes)))
	for _, sd := range outcomes[0].sides {
		fmt.Fprintf(&table, "\n| %s |", sd.title)
		for _, o := range outcomes {
			fmt.Fprintf(&table, " %s | %.2f |", callRate.format(o.median(sd.name, callRate)), o.shareOfFirst(sd.name))
		}
	}
	fmt.Fprintf(&table, "\n\nMedians of %d runs of %s, on the same machine.\n", outcomes[0].runs, outcomes[0].duration)
	return table.String()
}

func (m measure) format(value float64) string { return english().Sprintf("%.0f%s", value, m.unit) }

func english() *message.Printer { return message.NewPrinter(language.English) }

func machine() string {
	model := runtime.GOARCH
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
			model = cpus[0].ModelName
		}
	}
	return fmt.Sprintf("%d cores (%s) that all processes share, with %s on %s", runtime.NumCPU(), model, runtime.Version(), runtime.GOOS)
}
