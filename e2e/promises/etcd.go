//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
)

// etcd is three members on loopback. Only their names, folders and addresses are set.
type etcd struct {
	dir     string
	members []*testbed.EtcdMember
	http    *http.Client
}

func startEtcd(ctx context.Context) (e *etcd, err error) {
	e = &etcd{http: &http.Client{Transport: &http.Transport{}}}
	if e.dir, err = os.MkdirTemp("", "reach-etcd-"); err != nil {
		return nil, err
	}
	if e.members, err = testbed.PlanEtcd(e.dir, "", ""); err == nil {
		err = e.start(ctx, e.members...)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

// start starts members, and waits until each of the three takes writes.
func (e *etcd) start(ctx context.Context, members ...*testbed.EtcdMember) error {
	for _, m := range members {
		if err := m.Start(); err != nil {
			return err
		}
	}
	for _, m := range e.members {
		if _, err := firstSuccess(ctx, time.Now(), func(ctx context.Context, _ int) error { return e.put(ctx, m) }); err != nil {
			return fmt.Errorf("etcd member %s takes no writes: %w", m.Name, err)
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
	took, err := writesResume(ctx, leader.Kill, func(ctx context.Context, n int) error { return e.put(ctx, survivors[n%len(survivors)]) })
	if err != nil {
		return 0, err
	}
	return took, e.start(ctx, leader)
}

func (e *etcd) leader(ctx context.Context) (leader *testbed.EtcdMember, err error) {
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

func (e *etcd) put(ctx context.Context, m *testbed.EtcdMember) error {
	return e.post(ctx, m, "/v3/kv/put", `{"key":"aw==","value":"dg=="}`, &struct{}{})
}

func (e *etcd) post(ctx context.Context, m *testbed.EtcdMember, path, body string, result any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.ClientURL+path, strings.NewReader(body))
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
		if m.Process != nil {
			problems = append(problems, m.Kill())
		}
	}
	return errors.Join(append(problems, os.RemoveAll(e.dir))...)
}
