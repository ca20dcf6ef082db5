package wire

// MethodRenew gives a client [Issued] credentials in place of its own.
const MethodRenew = "reach.auth.renew"

// Issued holds credentials, with certificates as PEM.
type Issued struct {
	Name        string   `json:"name"`
	Region      string   `json:"region"`
	Token       string   `json:"token"`
	Certificate string   `json:"certificate,omitempty"`
	Roots       string   `json:"roots"`
	Hubs        []string `json:"hubs"`
}
