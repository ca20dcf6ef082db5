package ws

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"time"

	"github.com/gobwas/ws"
)

// Silence is how long the other end has been quiet, in whole ping intervals.
// One interval is normal on an idle connection; more means an unanswered ping.
func (c *Conn) Silence() time.Duration {
	if c.socket.heard.Load() {
		return 0
	}
	return time.Duration(c.silence.Load())
}

// keepAlive counts ticks rather than reading the clock, so that a process
// which was frozen does not blame its peers.
func (c *Conn) keepAlive() {
	tick := time.NewTicker(c.options.PingInterval)
	defer tick.Stop()
	for rested := time.Duration(0); ; {
		select {
		case <-c.closed:
			return
		case body := <-c.pong:
			c.writeControl(ws.OpPong, body)
			continue
		case <-tick.C:
		}
		switch {
		case c.waiting.Load():
			c.writeControl(ws.OpPing, nil)
		case c.socket.heard.Swap(false):
			c.silence.Store(0)
			rested = 0
		case c.mayRest(rested + c.options.PingInterval):
			rested += c.options.PingInterval
		case c.silence.Add(int64(c.options.PingInterval)) >= int64(c.options.Timeout):
			c.socket.silent.Store(true)
			c.socket.abort()
			return
		default:
			if c.options.OnSilence != nil {
				c.options.OnSilence()
			}
			c.writeControl(ws.OpPing, nil)
		}
	}
}

// mayRest reports whether the other end, if it had the last word, may stay unasked for so long.
func (c *Conn) mayRest(rest time.Duration) bool {
	return c.options.Rest != nil && c.silence.Load() == 0 && !c.socket.spoke.Load() && rest <= c.options.Rest()
}

func (c *Conn) writeControl(kind ws.OpCode, body []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.write(kind, body) != nil {
		c.socket.abort()
	}
}

// newMasks seeds the unpredictable masks that a client's frames need.
func newMasks() *mathrand.ChaCha8 {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // Never fails.
	return mathrand.NewChaCha8(seed)
}
