package apply

import (
	"errors"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/transport/wire"
)

// settings is a document of grants by identity, and of percentages by service and target.
type settings struct {
	Grants map[string]wire.Grants        `json:"grants"`
	Shifts map[string]map[string]float64 `json:"shifts"`
}

type grant struct {
	place
	wire.Grants
}

type shift struct {
	place
	percents map[string]float64
}

func (f *Files) addSettings(path string, document *strictfile.Document) error {
	var written settings
	if err := document.Decode(&written); err != nil {
		return err
	}
	at := func(section jsontext.Pointer, key string) place {
		return place{path, document.Line(string(section.AppendToken(key)))}
	}
	var faults []error
	for _, name := range sortedKeys(written.Grants) {
		g := &grant{at("/grants", name), written.Grants[name]}
		if earlier := f.grants[name]; earlier != nil {
			faults = append(faults, g.clash(name, earlier))
		}
		f.grants[name] = g
	}
	for _, service := range sortedKeys(written.Shifts) {
		s := &shift{at("/shifts", service), written.Shifts[service]}
		if earlier := f.shifts[service]; earlier != nil {
			faults = append(faults, s.errorf("%s already has a shift at %s; keep one", service, earlier.place))
		}
		f.shifts[service], faults = s, append(faults, s.check())
	}
	return errors.Join(faults...)
}

func (g *grant) clash(name string, earlier *grant) error {
	return g.errorf("%s also has grants at %s; put them in one place", name, earlier.place)
}

func (s *shift) check() error {
	total := 0.0
	for _, percent := range s.percents {
		if total += percent; percent < 0 {
			return s.errorf("a percentage is from 0 to 100, not %g", percent)
		}
	}
	if len(s.percents) > 0 && math.Abs(total-100) > 0.01 {
		return s.errorf("the percentages add up to %g; make that 100", total)
	}
	return nil
}
