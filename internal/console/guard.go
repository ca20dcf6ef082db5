package console

import (
	"crypto/subtle"
	"io/fs"
	"net/http"
	"path"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// contentPolicy admits only the console's own files. With no trusted types, the browser lets no script turn text into HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other web pages out.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !(inbound.Site{Loopback: true}).Knows(r.Host):
			http.Error(w, "The console answers only as localhost or a loopback address. Open the address that `reach ui` printed.", http.StatusForbidden)
		case inbound.FromOtherPage(r):
			http.Error(w, "The console takes no requests from other web pages. Paste its address into the address bar.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// gate keeps other local users out. The token is no cookie, since a browser sends those to every port of a host.
type gate struct {
	token string
	relay relay
}

func (g gate) Admit(r *http.Request) (front.Session, error) {
	if subtle.ConstantTimeCompare([]byte(inbound.Bearer(r)), []byte(g.token)) != 1 {
		return nil, wire.Refuse(wire.Unauthenticated, "the console's token is missing or from an earlier run; open the whole address that was printed")
	}
	return g.relay, nil
}

// files serves the pages, which hold no data and so need no token.
func files(pages fs.FS) http.Handler {
	// The system's own table may call a script plain text, which a browser would refuse to run.
	types := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
	server := http.FileServerFS(pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mediaType, known := types[path.Ext(r.URL.Path)]; known {
			w.Header().Set("Content-Type", mediaType)
		} else if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		server.ServeHTTP(w, r)
	})
}
