package tracecontext

import (
	"encoding/hex"
	"strings"
	"testing"
)

const (
	trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	ids   = "-" + trace + "-00f067aa0ba902b7-"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"00" + ids + "01":      "00" + ids + "01",
		"00" + ids + "00":      "00" + ids + "00",
		"00" + ids + "ff":      "00" + ids + "03",
		"cc" + ids + "01-more": "00" + ids + "01",
	} {
		if p, ok := Parse(text); !ok || p.String() != want {
			t.Errorf("%s gave %s, %v", text, p, ok)
		}
	}
	for _, text := range []string{
		"", "00-1", "ff" + ids + "01", "00" + ids + "01-more", "cc" + ids + "01more", "00" + ids + "0g", "00" + strings.ToUpper(ids) + "01",
		"00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01", "00-" + trace + "-0000000000000000-01", "00" + strings.ReplaceAll(ids, "-", "_") + "01",
	} {
		if _, ok := Parse(text); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTraceOf(t *testing.T) {
	for traceID, want := range map[string]string{trace: trace, "abc": "ba7816bf8f01cfea414140de5dae2223"} {
		if got := TraceOf(traceID); hex.EncodeToString(got[:]) != want {
			t.Errorf("%s gave %x", traceID, got)
		}
	}
	if TraceOf(strings.Repeat("0", 32)) == [16]byte{} {
		t.Error("zeros are no trace id")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("00" + ids + "01")
	f.Add("cc" + ids + "01-more")
	f.Fuzz(func(t *testing.T, text string) {
		p, ok := Parse(text)
		if again, _ := Parse(p.String()); again != p || ok && p.String()[2:53] != text[2:53] {
			t.Errorf("%q gave %v, and that %v", text, p, again)
		}
	})
}
