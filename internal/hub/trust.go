package hub

import (
	"fmt"

	"github.com/agent-reach/reach/internal/doctor"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/rotation"
)

func (h *Hub) startTrust() (err error) {
	p, machine := &h.parts, &rotation.Machine{}
	var public *identity.PublicCertificate
	if files := h.config.PublicCertificate; files.CertFile != "" {
		if public, err = p.Keys.ServePublic(files.CertFile, files.KeyFile); err != nil {
			return fmt.Errorf("public_certificate: %w", err)
		}
	}
	p.Keys.SetTokenTTL(h.config.TokenTTL)
	p.Keeper, err = rotation.New(rotation.Config{
		Keys: p.Keys, Public: public, Machine: machine, Log: h.addMachine(rotation.Name, machine), Resign: h.resignSummary, Logger: p.Logger,
	})
	if err != nil {
		return err
	}
	h.duties = append(h.duties, p.Keeper.Run)
	h.addExpiryGauge(public)
	return nil
}

func (h *Hub) resignSummary() {
	p := &h.parts
	for _, known := range p.Gossip.Regions() {
		if known.Region == p.Region && known.Summary != nil {
			p.Gossip.Publish(*known.Summary)
		}
	}
}

func (h *Hub) addExpiryGauge(public *identity.PublicCertificate) {
	keys := h.parts.Keys
	h.metrics.GaugeVec("certificate_expiry_timestamp_seconds", "When that certificate ends.", []string{"certificate"},
		func(emit func(float64, ...string)) {
			for name, end := range doctor.Expiries(keys, public) {
				emit(float64(end.Unix()), name)
			}
		})
}
