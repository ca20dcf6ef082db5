//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
)

// etcd is three members on loopback. Only their names, folders and addresses are set.
type etcd struct {
	dir     string
	members []*etcdMember
	http    *http.Client
}

type etcdMember struct {
	name, clientURL, peerURL string
	process                  *testbed.Process // nil until it has been started
}

func startEtcd(ctx context.Context) (*etcd, error) {
	const members = 3
	urls, err := freeURLs(2 * members)
	if err != nil {
		return nil, err
	}
	e := &etcd{http: &http.Client{Transport: &http.Transport{}}}
	if e.dir, err = os.MkdirTemp("", "reach-etcd-"); err != nil {
		return nil, err
	}
	for i := range members {
		e.members = append(e.members, &etcdMember{name: fmt.Sprint("m", i), clientURL: urls[i], peerURL: urls[members+i]})
	}
	if err := e.start(ctx, e.members...); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func freeURLs(count int) (urls []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		urls = append(urls, "http://"+listener.Addr().String())
	}
	return urls, nil
}

// start starts members, and waits until each of the three takes writes.
func (e *etcd) start(ctx context.Context, members ...*etcdMember) (err error) {
	var cluster []string
	for _, m := range e.members {
		cluster = append(cluster, m.name+"="+m.peerURL)
	}
	for _, m := range members {
		cmd := testbed.Command("etcd", "--name", m.name, "--data-dir", filepath.Join(e.dir, m.name),
			"--listen-client-urls", m.clientURL, "--advertise-client-urls", m.clientURL,
			"--listen-peer-urls", m.peerURL, "--initial-advertise-peer-urls", m.peerURL, "--initial-cluster", strings.Join(cluster, ","))
		cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "ETCD_") })
		if m.process, err = testbed.StartProcess(cmd); err != nil {
			return fmt.Errorf("%w; install etcd (on Debian, etcd-server)", err)
		}
	}
	for _, m := range e.members {
		if _, err := firstSuccess(ctx, time.Now(), func(ctx context.Context, _ int) error { return e.put(ctx, m) }); err != nil {
			return fmt.Errorf("etcd member %s takes no writes: %w", m.name, err)
		}
	}
	return nil
}

// failOver kills the leader, times the first write through a survivor, and starts the member again.
func (e *etcd) failOver(ctx context.Context) (time.Duration, error) {
	leader, err := e.leader(ctx)
	if err != nil {
		return 0, err
	}
	survivors := without(e.members, leader)
	took, err := writesResume(ctx, leader.process.Kill, func(ctx context.Context, n int) error { return e.put(ctx, survivors[n%len(survivors)]) })
	if err != nil {
		return 0, err
	}
	return took, e.start(ctx, leader)
}

func (e *etcd) leader(ctx context.Context) (leader *etcdMember, err error) {
	err = testbed.Until(ctx, func(ctx context.Context) error {
		for _, leader = range e.members {
			var status struct {
				Header struct {
					Member string `json:"member_id"`
				} `json:"header"`
				Leader string `json:"leader"`
			}
			if err := e.post(ctx, leader, "/v3/maintenance/status", "{}", &status); err != nil || status.Leader == status.Header.Member {
				return err
			}
		}
		return errors.New("etcd has no leader")
	})
	return leader, err
}

func (e *etcd) put(ctx context.Context, m *etcdMember) error {
	return e.post(ctx, m, "/v3/kv/put", `{"key":"aw==","value":"dg=="}`, &struct{}{})
}

func (e *etcd) post(ctx context.Context, m *etcdMember, path, body string, result any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.clientURL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := e.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd answers %s: %s", response.Status, answer)
	}
	return json.Unmarshal(answer, result)
}

func (e *etcd) close() error {
	e.http.CloseIdleConnections()
	var problems []error
	for _, m := range e.members {
		if m.process != nil {
			problems = append(problems, m.process.Kill())
		}
	}
	return errors.Join(append(problems, os.RemoveAll(e.dir))...)
}
