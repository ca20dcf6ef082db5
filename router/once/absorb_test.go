package once

import "testing"

func TestAbsorbKeepsHeldKeysAndAgesTheBackups(t *testing.T) {
	m, saved := NewMachine(), NewMachine()
	m.clock, saved.clock = 30, 9000
	m.put(&entry{Name: "both", Caller: "c", Ticket: "running", Aliases: []string{"shared"}, Expires: 100})
	saved.put(&entry{Name: "both", Caller: "c", Ticket: "saved", Expires: 12000})
	saved.put(&entry{Name: "live", Caller: "c", Aliases: []string{"shared"}, Expires: 12000})
	saved.put(&entry{Name: "expired", Caller: "c", Expires: 9500})
	m.Absorb(saved, 1000)

	live, _ := m.entries.Get("live")
	if keys, _ := m.Size(); keys != 2 || live.Expires != 2030 || m.aliases["shared"].Ticket != "running" {
		t.Fatalf("%d keys, %+v, %+v", keys, live, m.aliases["shared"])
	}
}
