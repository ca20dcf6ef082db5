package mcpserver

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// listen answers subscriptions/listen, which has a result only when the server ends it.
func (r *request) listen(ctx context.Context) (jsontext.Value, *fault) {
	wanted := member(r.params, "notifications")
	if wanted.Kind() != '{' || r.send == nil {
		return nil, faultf(codeInvalidParams, "%s needs notifications in its params, and a client that accepts %s", r.method, inbound.EventStreamType)
	}
	tag := object{}.with("_meta", object{}.with(metaSubscription, r.id).done()).done()
	acknowledge := func(granted string) {
		r.send(notification("notifications/subscriptions/acknowledged", object{}.withAll(tag).with("notifications", jsontext.Value(granted)).done()))
	}
	if member(wanted, "toolsListChanged").Kind() != 't' || r.view.Search {
		acknowledge(`{}`)
	} else if err := r.watch(ctx, tag, func() { acknowledge(`{"toolsListChanged":true}`) }); err != nil {
		return nil, asFault(err)
	}
	return tag, nil
}

// watch tells the client of each change to its tools, from when it has called
// ready. It returns when ctx ends or the hub stops.
func (c *client) watch(ctx context.Context, params jsontext.Value, ready func()) error {
	digests, synced := map[wire.CatalogKey]string{}, false
	_, err := c.backend.Serve(ctx, &wire.Request{Method: wire.MethodWatch, Progress: wire.ProgressFunc(func(data jsontext.Value) {
		var event wire.CatalogEvent
		if json.Unmarshal(data, &event) != nil {
			return
		}
		if c.view.changedBy(&event, digests) && synced {
			c.send(notification("notifications/tools/list_changed", params))
		}
		if event.Synced && !synced {
			synced = true
			ready()
		}
	})})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// changedBy brings digests up to date. Instances that come and go change no tool.
func (v View) changedBy(event *wire.CatalogEvent, digests map[wire.CatalogKey]string) (changed bool) {
	for _, entry := range slices.Concat(event.Added, event.Changed) {
		if (v.Service == "" || v.Service == entry.Service) && digests[entry.Key()] != entry.Digest {
			digests[entry.Key()], changed = entry.Digest, true
		}
	}
	for _, key := range event.Removed {
		changed = changed || digests[key] != ""
		delete(digests, key)
	}
	return changed && !v.Search
}
