package wire

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// The methods that bring a hub more of a definition than register's params hold.
const (
	MethodUpload  = "reach.registry.upload"  // UploadPart; none
	MethodRefresh = "reach.registry.refresh" // RefreshRequest; Refreshed
)

const (
	// requestBytes covers what surrounds a definition, or the data of a part, in a message.
	requestBytes = 256
	// partBytes keeps a part from holding up the calls on its connection.
	partBytes = 1 << 20
)

// UploadPart is the next piece of a definition's JSON text. An upload lives on one connection.
type UploadPart struct {
	// Upload is a name of the sender's choice.
	Upload string `json:"upload"`
	// Offset is the number of bytes in the earlier parts. Zero starts the upload afresh.
	Offset int    `json:"offset"`
	Data   []byte `json:"data"`
}

// Uploaded stands for an uploaded definition in the params of register and define.
type Uploaded struct {
	Upload string `json:"upload"`
}

// RefreshRequest asks for a service's schemas to be fetched again. With no version it means all.
type RefreshRequest struct {
	Service string `json:"service"`
	Version string `json:"version,omitempty"`
}

// Refreshed lists the versions that were fetched again.
type Refreshed struct {
	Service  string             `json:"service"`
	Versions []RefreshedVersion `json:"versions"`
}

// RefreshedVersion says whether what was fetched differed from what was stored.
type RefreshedVersion struct {
	Version string `json:"version"`
	Changed bool   `json:"changed"`
	// Notes say what could not be taken as the endpoint described it.
	Notes []string `json:"notes,omitempty"`
}

// Requester sends a hub requests that are not calls.
type Requester interface {
	Request(ctx context.Context, method string, params, result any) error
}

// DefinitionTooLarge is the refusal of a definition longer than limit.
func DefinitionTooLarge(limit int) *Error {
	return Refuse(TooLarge, "the definition is over the limit of %d bytes (limits.definition_bytes); split it into several services", limit)
}

// SendDefinition runs register or define on a hub with these limits. A
// definition that does not fit one message is uploaded first.
func SendDefinition(ctx context.Context, hub Requester, limits Limits, method string, definition jsontext.Value) (Registration, error) {
	var params any = definition
	if room := limits.MessageBytes - requestBytes; room > 0 && len(definition) > room {
		if len(definition) > limits.DefinitionBytes {
			return Registration{}, DefinitionTooLarge(limits.DefinitionBytes)
		}
		part := UploadPart{Upload: rand.Text()}
		// Base64 writes three bytes as four.
		for part.Data = range slices.Chunk(definition, min(max(room/4*3, 1), partBytes)) {
			if err := hub.Request(ctx, MethodUpload, &part, nil); err != nil {
				return Registration{}, err
			}
			part.Offset += len(part.Data)
		}
		params = Uploaded{part.Upload}
	}
	var registration Registration
	err := hub.Request(ctx, method, params, &registration)
	return registration, err
}
