package policy

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
)

// A rule's exponents stay far below the one at which a call's stop counting,
// so every comparison is exact.
const (
	maxRuleExponent = 1e9
	maxExponent     = 1e15
)

// decimal is sign × 0.digits × 10^exponent. It is compared as written, never computed.
type decimal struct {
	sign int
	// digits start and end with no zero. They may have a point among them, which means nothing.
	digits   []byte
	exponent int64
}

func isDigit(b byte) bool { return b-'0' < 10 }

func (d *decimal) modest() bool { return max(d.exponent, -d.exponent) <= maxRuleExponent }

func cutSign(text []byte) (rest []byte, sign int) {
	switch {
	case len(text) > 0 && text[0] == '-':
		return text[1:], -1
	case len(text) > 0 && text[0] == '+':
		return text[1:], 1
	}
	return text, 1
}

func parseDecimal(text []byte) (d decimal, ok bool) {
	text, d.sign = cutSign(text)
	end, point, first, last := 0, -1, -1, -1
	for ; end < len(text) && text[end]|0x20 != 'e'; end++ {
		switch b := text[end]; {
		case b == '.' && point < 0:
			point = end
		case !isDigit(b):
			return d, false
		case b != '0' && first < 0:
			first, last, ok = end, end, true
		case b != '0':
			last = end
		default:
			ok = true
		}
	}
	if ok && end < len(text) {
		d.exponent, ok = parseExponent(text[end+1:])
	}
	if first < 0 {
		return decimal{}, ok
	}
	if point < 0 {
		point = end
	} else if point < first {
		point++
	}
	d.digits, d.exponent = text[first:last+1], d.exponent+int64(point-first)
	return d, ok
}

func parseExponent(text []byte) (exponent int64, ok bool) {
	text, sign := cutSign(text)
	for _, b := range text {
		if !isDigit(b) {
			return 0, false
		}
		exponent = min(exponent*10+int64(b-'0'), maxExponent)
	}
	return exponent * int64(sign), len(text) > 0
}

func (d *decimal) compare(other *decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	if d.exponent != other.exponent {
		return d.sign * cmp.Compare(d.exponent, other.exponent)
	}
	a, b := d.digits, other.digits
	for len(a) > 0 && len(b) > 0 {
		a, b = bytes.TrimLeft(a, "."), bytes.TrimLeft(b, ".")
		if a[0] != b[0] {
			return d.sign * cmp.Compare(a[0], b[0])
		}
		a, b = a[1:], b[1:]
	}
	return d.sign * cmp.Compare(len(a), len(b))
}

// compareVersions orders versions of numbers and dots part by part. Parts left out are 0.
func compareVersions(a, b string) (order int, ok bool) {
	a, b = strings.TrimPrefix(a, "v"), strings.TrimPrefix(b, "v")
	ok = a != "" && b != ""
	next := func(version *string) uint64 {
		if *version != "" {
			var part string
			part, *version, _ = strings.Cut(*version, ".")
			n, err := strconv.ParseUint(part, 10, 64)
			ok = ok && err == nil
			return n
		}
		return 0
	}
	for ok && (a != "" || b != "") {
		order = cmp.Or(order, cmp.Compare(next(&a), next(&b)))
	}
	return order, ok
}
