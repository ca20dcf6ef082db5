package feed

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// MethodNews is asked of another region. It takes a [Cursor] and gives [News].
const MethodNews = "reach.peer.catalog_news"

const (
	// pollEvery is how often another region is asked, since its rules and instances are not gossiped.
	pollEvery  = time.Second
	askTimeout = 3 * time.Second
)

// remote is the polling of one region.
type remote struct {
	region string
	// due and polling are guarded by Feed.mu. The rest belongs to the poll under way.
	due     time.Time
	polling bool
	cursor  Cursor
}

// Heard has a region polled at once, because it has a new summary.
func (f *Feed) Heard(region string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.abroad[region]; r != nil {
		r.due = time.Time{}
	}
	f.rouse()
}

func (f *Feed) duePolls() (due []*remote) {
	regions, now := f.Regions(), time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	for region := range f.abroad {
		if !slices.Contains(regions, region) {
			delete(f.abroad, region)
			f.all.note(region, "")
		}
	}
	for _, region := range regions {
		if f.abroad[region] == nil {
			f.abroad[region] = &remote{region: region}
			f.all.note(region, "")
		}
		if r := f.abroad[region]; !r.polling && !now.Before(r.due) {
			r.polling, r.due, due = true, now.Add(pollEvery), append(due, r)
		}
	}
	return due
}

func (f *Feed) poll(ctx context.Context, r *remote) {
	var news News
	if err := f.ask(ctx, r.region, MethodNews, r.cursor, &news); err != nil {
		// Watchers find the region gone when they list it. The zero cursor has them list it again on its return.
		news = News{All: r.cursor != Cursor{}}
	}
	if r.cursor = news.Cursor; news.All {
		f.all.note(r.region, "")
	}
	for _, service := range news.Services {
		f.all.note(r.region, service)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r.polling = false
}

// ask keeps to one hub of a region while that is healthy. A cursor holds for one
// hub only, and hubs judge instances differently, so that counts would flicker.
func (f *Feed) ask(ctx context.Context, region, method string, params, result any) error {
	links := slices.DeleteFunc(slices.Clone(f.Links(region)), func(link *peer.Link) bool { return !link.Healthy() })
	slices.SortFunc(links, func(a, b *peer.Link) int { return strings.Compare(a.Hub().Node, b.Hub().Node) })
	var err error = wire.Unreachable("no hub of region %s answers", region)
	for _, link := range links {
		attempt, cancel := context.WithTimeout(ctx, askTimeout)
		err = link.Request(attempt, method, params, result)
		if cancel(); err == nil {
			break
		}
	}
	return err
}
