package endpoints

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

const (
	// maxAnnounced bounds the endpoints that wait for a refresh. The leader's polling covers any more.
	maxAnnounced = 256
	// announcedPause keeps a server that announces without end from being asked without end.
	announcedPause = 100 * time.Millisecond
)

// announcer is a client whose endpoint may tell only this hub that it has changed.
type announcer interface {
	OnAnnouncement(announced func())
}

// announce queues e for a refresh, unless it is waiting already. It never waits.
func (es *Endpoints) announce(e *endpoint) {
	if e.announced.Swap(true) {
		return
	}
	select {
	case es.announced <- e:
	default:
		e.announced.Store(false)
	}
}

// RefreshAnnounced acts on the changes that the leader may not hear of, until ctx ends. Every hub runs it.
func (es *Endpoints) RefreshAnnounced(ctx context.Context, refresh func(ctx context.Context, service, version string) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-es.announced:
			e.announced.Store(false)
			es.mu.Lock()
			leading := es.reign != nil
			es.mu.Unlock()
			if !leading {
				_ = refresh(ctx, e.instance.Service, e.instance.Version) // The leader asks again, and logs what fails.
			}
		}
		sleep.For(ctx, announcedPause)
	}
}
