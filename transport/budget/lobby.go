package budget

import (
	"container/list"
	"sync"
	"time"
)

const (
	// grace is how long a socket is safe from newer ones, so that a crowd which
	// connects at once does not undo its own handshakes.
	grace     = 2 * time.Second
	lobbyPoll = 2 * time.Millisecond
	// movingCount authentications within the grace show that a full lobby holds a crowd, not sockets that merely sit there.
	movingCount = 64
)

// lobby holds the sockets that have not authenticated, oldest first.
type lobby struct {
	limit int

	mu      sync.Mutex
	sockets list.List
	evicted int64
	// passed holds the times of the latest authentications. The oldest is at next.
	passed [movingCount]time.Time
	next   int
}

// enter waits for a place or, unless the lobby is moving, takes that of a socket whose grace is over.
// Meanwhile later clients wait in the kernel's backlog.
func (l *lobby) enter(s *socket) {
	for {
		entered, stale := l.tryEnter(s)
		switch {
		case entered:
			return
		case stale != nil:
			_ = stale.Close() // Its reader sees the end.
		default:
			time.Sleep(lobbyPoll)
		}
	}
}

func (l *lobby) tryEnter(s *socket) (entered bool, stale *socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets.Len() < l.limit {
		s.entered, s.place = time.Now(), l.sockets.PushBack(s)
		return true, nil
	}
	if oldest := l.sockets.Front().Value.(*socket); time.Since(oldest.entered) >= grace && time.Since(l.passed[l.next]) >= grace {
		l.evicted++
		return false, oldest
	}
	return false, nil
}

// leave may be repeated.
func (l *lobby) leave(s *socket, authenticated bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sockets.Remove(s.place)
	if authenticated {
		l.passed[l.next], l.next = time.Now(), (l.next+1)%movingCount
	}
}

func (l *lobby) usage() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Usage{"unauthenticated_connections", int64(l.sockets.Len()), int64(l.limit), l.evicted}
}
