package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/agent-reach/reach/internal/strictfile"
)

// durationFlag reads a positive duration as files write it, days included.
type durationFlag time.Duration

func (d *durationFlag) Set(text string) error {
	var parsed time.Duration
	if strictfile.Decode("flag", []byte(strconv.Quote(text)), &parsed) != nil || parsed <= 0 {
		return errors.New("write a positive number and its unit, such as 500ms, 30s, 12h or 7d")
	}
	*d = durationFlag(parsed)
	return nil
}

func (d *durationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (*durationFlag) Type() string { return "duration" }
