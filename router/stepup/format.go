package stepup

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

// format is that of commands, snapshots and the saved risk history.
const format = 1

// decode reads something stored, and refuses what it does not wholly understand.
func decode(data []byte, into any) error {
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Format != format {
		return fmt.Errorf("it has format %d, and this release reads format %d; upgrade this hub", head.Format, format)
	}
	return json.Unmarshal(data, into, json.RejectUnknownMembers(true))
}
