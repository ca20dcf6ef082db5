package provision

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/strictfile"
)

const hubsFile = "hubs.json"

// Hub is one entry of hubs.json. Addresses are host:port.
type Hub struct {
	Node   string `json:"node"`
	Region string `json:"region"`
	// Config is the absolute path of the hub's hub.yaml.
	Config string `json:"config"`
	API    string `json:"api"`
	// Metrics is a loopback address, on the hub's own machine.
	Metrics string `json:"metrics"`
}

// Hubs lists the hubs of the federation in dir. Their Config paths are right
// even if the folder has moved since Init.
func Hubs(dir string) ([]Hub, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, hubsFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a folder that `reach init` wrote", err)
	}
	var hubs []Hub
	if err := strictfile.Decode(path, data, &hubs); err != nil {
		return nil, err
	}
	for i := range hubs {
		hubs[i].Config = filepath.Join(dir, hubs[i].Node, configFile)
	}
	return hubs, nil
}

// AdminDir returns the credentials folder of a region's first admin.
func AdminDir(dir, region string) string { return filepath.Join(dir, adminDir, region) }

func listHubs(dir string, placements []placement) []Hub {
	var hubs []Hub
	for _, h := range placements {
		hubs = append(hubs, Hub{
			Node: h.Node, Region: h.Region, Config: filepath.Join(dir, h.Node, configFile),
			API: h.address(h.API), Metrics: h.metricsAddress(),
		})
	}
	return hubs
}

func encode(value any) ([]byte, error) {
	data, err := json.Marshal(value, jsontext.WithIndent("  "))
	return append(data, '\n'), err
}
