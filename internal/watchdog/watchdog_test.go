package watchdog

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyWorkThatOverrunsIsReported(t *testing.T) {
	for took, want := range map[time.Duration]int32{990 * time.Millisecond: 0, 1010 * time.Millisecond: 1, time.Hour: 1} {
		synctest.Test(t, func(t *testing.T) {
			var reports atomic.Int32
			done := Watch(time.Second, func() { reports.Add(1) })
			time.Sleep(took)
			done()
			time.Sleep(time.Minute)
			if got := reports.Load(); got != want {
				t.Errorf("work of %s was reported %d times", took, got)
			}
		})
	}
}

type gatedLog struct {
	strings.Builder
	gate chan struct{}
}

func (g *gatedLog) Write(p []byte) (int, error) {
	<-g.gate
	return g.Builder.Write(p)
}

func TestAHungLogDropsLinesAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &gatedLog{gate: make(chan struct{})}
		w := LogWriter(log)
		write := func(lines ...string) {
			for _, line := range lines {
				if _, err := io.WriteString(w, line+"\n"); err != nil {
					t.Fatal(err)
				}
			}
		}
		write("late", "lost", "lost")
		close(log.gate)
		synctest.Wait()
		write("a", "b")
		if want := "late\n2 log lines were dropped while the log could not be written\na\nb\n"; log.String() != want {
			t.Errorf("the log holds %q", log.String())
		}
	})
}
