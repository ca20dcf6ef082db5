package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth, plotLeft, plotWidth = 860, 230, 550
	plotTop, rowHeight, barHeight   = 72, 42, 16
	// widestRatio keeps one long bar from squeezing the others. A longer one is cut there.
	widestRatio = 4
)

// chartStyle has only middle tones, which read on a light page and on a dark one.
const chartStyle = `text{font:13px system-ui,-apple-system,"Segoe UI",Helvetica,Arial,sans-serif;fill:#737d8c}` +
	`.title{font-size:16px}.title,.path,.ratio{font-weight:600}.small{font-size:11.5px}.end{text-anchor:end}.middle{text-anchor:middle}` +
	`.grid{stroke:#737d8c;stroke-opacity:.2}.par{stroke:#737d8c;stroke-dasharray:3 3}` +
	`.held{fill:#3b8fd9}.missed{fill:#d9534f}.floor{fill:#d98a1c}.goal{fill:#2ea36b}`

// chart draws each comparison that has a floor as a bar, in SVG.
func chart(all []comparison) string {
	all = slices.DeleteFunc(slices.Clone(all), func(c comparison) bool { return c.floor == 0 })
	widest := 1.0
	for _, c := range all {
		widest = max(widest, c.goal, min(c.ratio(), widestRatio))
	}
	widest = math.Ceil(widest*2) / 2
	x := func(ratio float64) float64 { return plotLeft + plotWidth*min(ratio, widest)/widest }
	bottom := plotTop + rowHeight*len(all)

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	// A marker points down at the bar's edge, or up, so that floor and goal differ in more than colour.
	floor := func(x float64, y int) { draw(`<path class="floor" d="M%.1f %dl-5 8h10z"/>`, x, y) }
	goal := func(x float64, y int) { draw(`<path class="goal" d="M%.1f %dl-5-8h10z"/>`, x, y) }

	const title = "Times better than the peer, with governance on"
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" role="img">`, chartWidth, bottom+34)
	draw(`<title>%s</title><style>%s</style><text class="title" x="%d" y="26">%[1]s</text>`, title, chartStyle, plotLeft)
	floor(plotLeft+5, 42)
	goal(plotLeft+75, 50)
	draw(`<text class="small" x="%d" y="50">floor</text><text class="small" x="%d" y="50">goal</text>`, plotLeft+15, plotLeft+85)
	for ratio := 0.0; ratio <= widest; ratio += 0.5 {
		class, label := "grid", fmt.Sprintf("%g×", ratio)
		if ratio == 1 {
			class, label = "par", "1× (the peer)"
		}
		draw(`<path class="%s" d="M%.1f %dV%d"/><text class="small middle" x="%.1[2]f" y="%[5]d">%s</text>`, class, x(ratio), plotTop-6, bottom, bottom+18, label)
	}
	for i, c := range all {
		top, class := plotTop+rowHeight*i+(rowHeight-barHeight)/2, "held"
		if c.missed() {
			class = "missed"
		}
		draw(`<text class="path end" x="%d" y="%d">%s</text>`, plotLeft-14, top+5, html.EscapeString(c.title))
		draw(`<text class="small end" x="%d" y="%d">beside %s</text>`, plotLeft-14, top+20, html.EscapeString(c.peerTitle))
		draw(`<rect class="%s" x="%d" y="%d" width="%.1f" height="%d" rx="2"/>`, class, plotLeft, top, x(c.ratio())-plotLeft, barHeight)
		draw(`<text class="ratio" x="%.1f" y="%d">%.2f×</text>`, x(c.ratio())+8, top+barHeight-3, c.ratio())
		floor(x(c.floor), top+barHeight)
		goal(x(c.goal), top)
	}
	draw("</svg>")
	return svg.String()
}
