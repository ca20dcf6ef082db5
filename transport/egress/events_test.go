package egress

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzEventsDoNotDependOnHowBytesArrive(f *testing.F) {
	f.Add("\uFEFFevent: progress\r\ndata:1\r\n\r\n: note\rdata: a\ndata\n\ndata: b")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(r io.Reader) (events string) {
			err := new(Events).Scan(r, len(stream), func(name string, data []byte) error {
				events += fmt.Sprintf("%q=%q ", name, data)
				return nil
			})
			return fmt.Sprint(events, err)
		}
		if whole, slow := read(strings.NewReader(stream)), read(iotest.OneByteReader(strings.NewReader(stream))); whole != slow {
			t.Errorf("at once: %s; byte by byte: %s", whole, slow)
		}
	})
}
