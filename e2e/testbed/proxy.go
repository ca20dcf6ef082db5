package testbed

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const anyLoopbackPort = "127.0.0.1:0"

// IdleCutter is a TCP proxy that cuts quiet connections, as a NAT or firewall does.
type IdleCutter struct {
	Address string
	// Cuts counts the connections cut for being idle.
	Cuts    atomic.Int64
	stop    context.CancelFunc
	running sync.WaitGroup
}

// StartIdleCutter passes connections to target until they carry nothing for idle.
func StartIdleCutter(target string, idle time.Duration) (*IdleCutter, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &IdleCutter{Address: listener.Addr().String(), stop: stop}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.running.Go(func() { p.carry(ctx, client, target, idle) })
		}
	})
	return p, nil
}

func (p *IdleCutter) carry(ctx context.Context, client net.Conn, target string, idle time.Duration) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	quiet := time.AfterFunc(idle, func() {
		if ctx.Err() == nil {
			p.Cuts.Add(1)
		}
		cut()
	})
	defer quiet.Stop()
	pump := func(to, from net.Conn) {
		defer cut()
		for buffer := make([]byte, 32<<10); ; quiet.Reset(idle) {
			n, err := from.Read(buffer)
			if _, unsent := to.Write(buffer[:n]); err != nil || unsent != nil {
				return
			}
		}
	}
	p.running.Go(func() { pump(client, server) })
	p.running.Go(func() { pump(server, client) })
	<-ctx.Done()
}

// Close cuts every connection.
func (p *IdleCutter) Close() {
	p.stop()
	p.running.Wait()
}

// Nginx is a real nginx that ends TLS, refuses WebSocket upgrades, and hands each request to the next hub.
type Nginx struct {
	Address string
	// CA is the certificate to trust for it. See [Federation.IssueBearer].
	CA      []byte
	process *Process
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  upstream hubs { %s keepalive 64; }
  server {
    listen %s ssl; ssl_certificate proxy.pem; ssl_certificate_key proxy.pem;
    location / {
      if ($http_upgrade) { return 403; }
      proxy_pass https://hubs; proxy_http_version 1.1; proxy_set_header Connection "";
    }
  }
}
`

// StartNginx starts nginx in front of hubs, with its files in dir, and waits until it listens.
func StartNginx(ctx context.Context, dir string, hubs ...*Hub) (*Nginx, error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // Debian leaves it off a user's PATH.
	}
	certificate, key, err := SelfSigned()
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	n := &Nginx{Address: free.Addr().String(), CA: certificate}
	var servers strings.Builder
	for _, h := range hubs {
		fmt.Fprintf(&servers, "server %s; ", h.API)
	}
	config := filepath.Join(dir, "nginx.conf")
	if err := errors.Join(free.Close(),
		os.WriteFile(filepath.Join(dir, "proxy.pem"), append(key, certificate...), 0o600),
		os.WriteFile(config, fmt.Appendf(nil, nginxConfig, servers.String(), n.Address), 0o600),
	); err != nil {
		return nil, err
	}
	if n.process, err = StartProcess(Command(program, "-p", dir, "-c", config, "-e", "error.log")); err != nil {
		return nil, err
	}
	if err := Until(ctx, n.listening); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "error.log")) // It may not have got that far.
		return nil, errors.Join(fmt.Errorf("nginx: %w\n%s", err, log), n.Close())
	}
	return n, nil
}

func (n *Nginx) listening(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.Address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Close stops nginx.
func (n *Nginx) Close() error { return n.process.Kill() }

// SelfSigned makes a certificate for 127.0.0.1 and its key, as PEM.
func SelfSigned() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test proxy"
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), errors.Join(certErr, keyErr)
}

// IssueBearer makes an identity that works through a proxy which ends TLS, and
// returns its credentials folder. It trusts proxyCA alone, so it cannot go around the proxy.
func (f *Federation) IssueBearer(ctx context.Context, region, name string, proxyCA []byte) (dir string, err error) {
	dir = f.CredsDir(region, name)
	if issued := f.CLI(ctx, "", "auth", "issue", name, "--bearer", "--out", dir, "--creds", f.AdminDir(region)); issued.Status != 0 {
		return "", fmt.Errorf("reach auth issue: %s", issued.Stderr)
	}
	return dir, os.WriteFile(filepath.Join(dir, pki.RootsFile), proxyCA, 0o600)
}
