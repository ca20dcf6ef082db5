package secrets

// Sealed returns each secret's sealed value, by id. Setting a secret again changes it.
func (s *Store) Sealed() map[string]string {
	sealed := map[string]string{}
	for id, e := range *s.table.Load() {
		sealed[id] = string(e.Sealed)
	}
	return sealed
}
