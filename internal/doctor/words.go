package doctor

import (
	"errors"
	"net"
	"os"
	"strings"
	"time"
)

func list(names []string) string { return strings.Join(distinct(names), ", ") }

func since(start time.Time) time.Duration { return time.Since(start).Round(100 * time.Microsecond) }

func timedOut(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// bare is a network error without its operation and addresses.
func bare(err error) string {
	if failure, ok := errors.AsType[*os.SyscallError](err); ok {
		return failure.Err.Error()
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		return failure.Err
	}
	return err.Error()
}
