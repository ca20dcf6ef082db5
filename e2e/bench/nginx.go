package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
)

// nginxConfig is that of one worker. Workers run without a master, which would
// leave them behind if it were killed, and share the port as a master's do.
// The access log is buffered for as long as the hub's audit log is.
const nginxConfig = `daemon off; master_process off; pid nginx.pid;
events { worker_connections 4096; }
http {
  access_log access.log combined buffer=64k flush=100ms;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  client_body_buffer_size 1m; proxy_buffers 64 16k;
  keepalive_requests 1000000000; keepalive_timeout 10m;
  upstream tool { server %s; keepalive 512; keepalive_requests 1000000000; }
  server {
    listen %s ssl reuseport;
    ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
    ssl_certificate %[3]q; ssl_certificate_key %[4]q; ssl_client_certificate %[3]q; ssl_verify_client on;
    location / { proxy_pass http://tool; proxy_http_version 1.1; proxy_set_header Connection ""; }
  }
}
`

func nginxSide() side {
	return side{name: "nginx", title: "nginx", peer: true, needs: []string{"nginx"}, deploy: func(ctx context.Context, s *stage) (d deployment, err error) {
		if err := s.startTool(ctx); err != nil {
			return d, err
		}
		free, err := testbed.FreeAddresses(1)
		if err != nil {
			return d, err
		}
		d = deployment{helpers: []int{s.tool.pid}, caller: job{Role: "nginx-caller", Addresses: free, Creds: s.dir}}
		certificate, key := peerKeys(s.dir)
		for range runtime.NumCPU() {
			pid, err := s.startNginxWorker(ctx, fmt.Appendf(nil, nginxConfig, s.tool.address, free[0], certificate, key))
			if err != nil {
				return d, err
			}
			d.servers = append(d.servers, pid)
		}
		return d, nil
	}}
}

func (s *stage) startNginxWorker(ctx context.Context, config []byte) (pid int, err error) {
	dir, err := os.MkdirTemp(s.dir, "nginx-")
	if err != nil {
		return 0, err
	}
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), config, 0o600); err != nil {
		return 0, err
	}
	cmd := testbed.Command(s.programs["nginx"], "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = os.Stderr
	worker, err := testbed.StartProcess(cmd)
	if err != nil {
		return 0, err
	}
	s.onClose(worker.Kill)
	return worker.PID(), testbed.Until(ctx, func(context.Context) error {
		// It writes the file once it listens.
		if _, err := os.Stat(filepath.Join(dir, "nginx.pid")); err != nil {
			return errors.New("nginx did not start")
		}
		return nil
	})
}

func dialNginx(_ context.Context, j job, _ int) (load.Call, error) {
	config, err := peerTLS(j.Creds)
	if err != nil {
		return nil, err
	}
	return post(j, envelope{path: "/" + operation}, config, ""), nil
}
