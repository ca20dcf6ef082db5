package gossip

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func testCodec(t testing.TB) *codec {
	c, err := newCodec(signedBy("us"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOpenRefusesBadBodies(t *testing.T) {
	c := testCodec(t)
	sign := func(text []byte) body {
		raw, err := encodeBody(stamp{"us", 1, 1}, c.encoder.EncodeAll(text, nil), c.signer)
		if err != nil {
			t.Fatal(err)
		}
		m, err := parseMessage(raw)
		if err != nil {
			t.Fatal(err)
		}
		return m.body
	}
	b := sign([]byte(`{"region":"us","epoch":1,"counter":1,"added_later":true}`))
	if _, err := c.open(b); err != nil {
		t.Errorf("a field from a later release: %v", err)
	}
	b.signed[len(b.signed)-1]++
	if _, err := c.open(b); err == nil {
		t.Error("accepted an altered body")
	}
	if _, err := c.open(sign([]byte(`{"region":"eu","epoch":1,"counter":1}`))); err == nil {
		t.Error("accepted one region's summary under another's header")
	}
	if _, err := c.open(sign(make([]byte, maxSummaryBytes+1))); !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		t.Errorf("an oversized summary: %v", err)
	}
}

func FuzzParseMessage(f *testing.F) {
	c := testCodec(f)
	sealed, err := c.seal(&Summary{Region: "us", Counter: 1, Services: catalog(10)})
	if err != nil {
		f.Fatal(err)
	}
	announced, err := encodeNotice(kindAnnounce, notice{netip.MustParseAddrPort("127.0.0.1:7946"), []stamp{{"us", 1, 2}}})
	if err != nil {
		f.Fatal(err)
	}
	for _, raw := range [][]byte{sealed, sealed[:20], announced, {format, kindBody}, append([]byte{format + 1}, announced[1:]...), nil} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := parseMessage(raw)
		switch {
		case err != nil:
		case raw[0] != format:
			t.Fatalf("accepted format %d", raw[0])
		case m.kind == kindBody:
			if !validRegion(m.body.stamp.Region) || !bytes.HasSuffix(m.body.signed, m.body.compressed) {
				t.Fatalf("accepted %+v", m.body)
			}
		default:
			encoded, err := encodeNotice(m.kind, m.notice)
			if err != nil {
				t.Fatal(err)
			}
			again, err := parseMessage(encoded)
			if err != nil || again.notice.From != m.notice.From ||
				len(m.notice.Stamps) > 0 && !reflect.DeepEqual(again.notice, m.notice) {
				t.Fatalf("%+v came back as %+v: %v", m.notice, again.notice, err)
			}
		}
	})
}
