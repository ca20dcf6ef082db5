package provision

import (
	"fmt"
	"io/fs"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
)

// prepare places the plan's hubs and makes their files, in memory.
func (s *site) prepare(plan Plan) ([]Hub, error) {
	added, err := s.layout.extend(plan)
	if err != nil {
		return nil, err
	}
	for _, hub := range added {
		// Even without keys, such a folder may hold another federation's data.
		if !vacant(s.path(hub.Node)) {
			return nil, fmt.Errorf("%s: %w and is never overwritten; move it away, or choose another folder", s.path(hub.Node), fs.ErrExist)
		}
		authority, err := s.authority(hub)
		if err != nil {
			return nil, err
		}
		keys, err := s.federation.HubFiles(authority, hub.Node, append([]string{hub.Host}, s.layout.SANs...))
		if err != nil {
			return nil, err
		}
		s.files.Add(hub.Node+"/"+keysDir, keys)
		s.files[hub.Node+"/"+configFile] = s.layout.hubYAML(hub)
	}
	return listHubs(s.dir, added), nil
}

// authority returns the authority of hub's region, founding the region if it is new.
func (s *site) authority(hub placement) (authority *identity.Authority, err error) {
	if authority = s.authorities[hub.Region]; authority != nil {
		return authority, nil
	}
	if hub.Join {
		authority, err = s.federation.LoadAuthority(s.path(regionsDir + "/" + hub.Region))
	} else {
		authority, err = s.foundRegion(hub.Region)
	}
	s.authorities[hub.Region] = authority
	return authority, err
}

func (s *site) foundRegion(region string) (*identity.Authority, error) {
	authority, err := s.federation.NewAuthority(region)
	if err != nil {
		return nil, err
	}
	admin := creds.Bundle{RootsPEM: s.federation.RootsPEM()}
	admin.KeyPEM, admin.CertPEM, admin.Token, err = authority.Enrol(identity.Principal{Region: region, Name: AdminName, Generation: AdminGeneration})
	if err != nil {
		return nil, err
	}
	for _, hub := range s.layout.region(region) {
		admin.Hubs = append(admin.Hubs, hub.address(hub.API))
	}
	files, err := admin.Files()
	if err != nil {
		return nil, err
	}
	s.files.Add(adminDir+"/"+region, files)
	s.files.Add(regionsDir+"/"+region, authority.Files())
	return authority, nil
}
