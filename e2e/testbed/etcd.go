package testbed

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// FreeAddresses returns distinct loopback addresses on which nothing listens just now.
func FreeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", anyLoopbackPort)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// EtcdMember is one real etcd of a cluster, to compare hubs with.
type EtcdMember struct {
	// Process is nil until the member has been started.
	*Process
	Name, ClientURL string
	args            []string
}

// PlanEtcd lays out three members on loopback, with their data in dir and etcd's default settings.
// Given the files of a certificate and its key, as from [SelfSigned], every port has mutual TLS.
func PlanEtcd(dir, certificate, key string) (members []*EtcdMember, err error) {
	const size = 3
	free, err := FreeAddresses(2 * size)
	if err != nil {
		return nil, err
	}
	scheme, shared := "http://", []string{}
	if certificate != "" {
		scheme = "https://"
		for _, port := range []string{"--", "--peer-"} {
			shared = append(shared, port+"cert-file", certificate, port+"key-file", key, port+"trusted-ca-file", certificate, port+"client-cert-auth")
		}
	}
	var cluster []string
	for i := range size {
		name, client, peer := fmt.Sprint("m", i), scheme+free[i], scheme+free[size+i]
		cluster = append(cluster, name+"="+peer)
		members = append(members, &EtcdMember{Name: name, ClientURL: client, args: []string{
			"--name", name, "--data-dir", filepath.Join(dir, name),
			"--listen-client-urls", client, "--advertise-client-urls", client, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
		}})
	}
	for _, m := range members {
		m.args = slices.Concat(m.args, shared, []string{"--initial-cluster", strings.Join(cluster, ",")})
	}
	return members, nil
}

// Start starts a member that is down, without waiting for it.
func (m *EtcdMember) Start() (err error) {
	cmd := Command("etcd", m.args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "ETCD_") })
	if m.Process, err = StartProcess(cmd); err != nil {
		return fmt.Errorf("%w; install etcd (on Debian, etcd-server)", err)
	}
	return nil
}
