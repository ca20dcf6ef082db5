package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// registrySide and etcdSide spread their clients over all three servers.
func registrySide() side {
	return ourSide(func(ctx context.Context, s *stage) (d deployment, err error) {
		if err := s.startHubs(ctx, oneHub); err != nil {
			return d, err
		}
		d = deployment{hubs: s.hubs.Hubs(), caller: job{Role: "registrant", Creds: s.hubs.CredsDir(home, providerName)}}
		for _, hub := range d.hubs {
			d.servers, d.caller.Addresses = append(d.servers, hub.PID()), append(d.caller.Addresses, hub.API)
		}
		return d, nil
	})
}

func etcdSide() side {
	return side{name: "etcd", title: "etcd", peer: true, needs: []string{"etcd"}, deploy: func(_ context.Context, s *stage) (d deployment, err error) {
		certificate, key := peerKeys(s.dir)
		members, err := testbed.PlanEtcd(s.dir, certificate, key)
		if err != nil {
			return d, err
		}
		d.caller = job{Role: "etcd-caller", Creds: s.dir}
		for _, m := range members {
			if err := m.Start(); err != nil {
				return d, err
			}
			s.onClose(m.Kill)
			d.servers, d.caller.Addresses = append(d.servers, m.PID()), append(d.caller.Addresses, m.ClientURL)
		}
		return d, nil
	}}
}

// revisions names a client's service, and returns its definition as changed for each payload.
func revisions(connection int) (service string, revise func(payload []byte) []byte, err error) {
	const marker = "REVISION"
	definition := echoDefinition(fmt.Sprint("agent-", connection), echoOperation())
	definition.Description = "Revision " + marker
	encoded, err := json.Marshal(definition)
	before, after, _ := bytes.Cut(encoded, []byte(marker))
	return definition.Service, func(payload []byte) []byte { return slices.Concat(before, load.ID(payload), after) }, err
}

func dialRegistry(ctx context.Context, j job, connection int) (load.Call, error) {
	_, revise, err := revisions(connection)
	if err != nil {
		return nil, err
	}
	client, err := connectSDK(ctx, j, connection)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, payload []byte) error {
		return client.Request(ctx, wire.MethodRegister, reach.JSON(revise(payload)), nil)
	}, nil
}

// dialEtcd puts the same definitions through etcd's gRPC API.
func dialEtcd(_ context.Context, j job, connection int) (load.Call, error) {
	service, revise, err := revisions(connection)
	if err != nil {
		return nil, err
	}
	config, err := peerTLS(j.Creds)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true}
	url := j.address(connection) + "/etcdserverpb.KV/Put"
	return func(ctx context.Context, payload []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(putRequest([]byte(service), revise(payload))))
		if err != nil {
			return err
		}
		request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil {
			return err
		}
		if response.Trailer.Get("Grpc-Status") != "0" {
			return fmt.Errorf("etcd answers %s, %v, %v", response.Status, response.Header, response.Trailer)
		}
		return nil
	}, nil
}

// putRequest is an etcdserverpb.PutRequest in gRPC's framing.
func putRequest(key, value []byte) []byte {
	const prefixBytes, lengthDelimited = 5, 2
	frame := make([]byte, prefixBytes, prefixBytes+len(key)+len(value)+2*(1+binary.MaxVarintLen32))
	for i, field := range [][]byte{key, value} {
		frame = append(binary.AppendUvarint(append(frame, byte(i+1)<<3|lengthDelimited), uint64(len(field))), field...)
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-prefixBytes))
	return frame
}
