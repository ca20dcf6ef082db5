package hub

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/natefinch/atomic"
)

const (
	riskFile        = "risk.json"
	riskSavePause   = time.Minute
	riskSendTimeout = time.Second
)

func (h *Hub) startStepUp() (err error) {
	p, ledger := &h.parts, stepup.NewLedger()
	if p.Approvals, err = stepup.NewApprovals(p.Region, ledger, h.addMachine(stepup.Name, ledger), p.Keys); err != nil {
		return err
	}
	h.metrics.Gauge("approvals_pending", "Calls that wait for an approver.", func() float64 { return float64(p.Approvals.Pending()) })

	p.Risk = stepup.NewRisk()
	h.loadRisk()
	h.onStop(h.saveRisk)
	h.duties = append(h.duties,
		func(ctx context.Context) { p.Risk.Share(ctx, h.tellRisk) },
		func(ctx context.Context) {
			for sleep.For(ctx, riskSavePause) {
				h.saveRisk()
			}
		})
	return nil
}

// loadRisk does not fail the start: without its history a hub only holds more calls, until its siblings report.
func (h *Hub) loadRisk() {
	path := h.dataPath(riskFile)
	data, err := os.ReadFile(path)
	if err == nil {
		err = h.parts.Risk.Load(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.parts.Logger.Warn("starting without the callers' risk history", "file", path, "error", err)
	}
}

func (h *Hub) saveRisk() {
	data, err := h.parts.Risk.Save()
	if err == nil {
		err = atomic.WriteFile(h.dataPath(riskFile), bytes.NewReader(data))
	}
	if err != nil {
		h.parts.Logger.Warn("the callers' risk history was not saved", "error", err)
	}
}

func (h *Hub) tellRisk(ctx context.Context, report stepup.Report) {
	ctx, cancel := context.WithTimeout(ctx, riskSendTimeout)
	defer cancel()
	var telling sync.WaitGroup
	defer telling.Wait()
	for _, link := range h.parts.Mesh.Links(h.parts.Region) {
		if !link.Healthy() {
			continue
		}
		telling.Go(func() {
			if err := link.Request(ctx, stepup.MethodCounts, report, nil); err != nil {
				h.parts.Logger.Debug("a sibling did not take risk counts", "sibling", link.Hub().Node, "error", err)
			}
		})
	}
}
