package display

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongWorkOnATerminalShowsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quick, slow, piped strings.Builder
		spin(&quick, "Working")()
		stop := spin(&slow, "Working")
		got, err := Busy(&piped, "Working", func() (int, error) {
			time.Sleep(1100 * time.Millisecond)
			return 7, nil
		})
		stop()
		if got != 7 || err != nil || quick.Len()+piped.Len() > 0 || !strings.HasSuffix(slow.String(), "Working (1s)\r\x1b[K") {
			t.Errorf("got %d, %v; quick %q, piped %q, slow %q", got, err, &quick, &piped, &slow)
		}
	})
}
