package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/mcpclient"
	"github.com/agent-reach/reach/transport/wire"
)

// Service is one version of a service that the reachlet dials.
type Service struct {
	// Definition is in the full form, with its endpoint.
	wire.Definition
	// Secrets holds the values of the ids in the endpoint.
	Secrets map[string]string
	// Process starts an MCP server, and Headers go to one at a URL.
	Process *mcpclient.Command
	Headers map[string]string

	document *strictfile.Document
	pointer  string
	// written is nil until the entry has been read as a definition.
	written *definition.Written
}

// Announced returns what the hub is told. How the service is reached stays on this machine.
func (s *Service) Announced() wire.Definition {
	d := s.Definition
	d.Endpoint, d.Discovery, d.Capabilities = wire.Endpoint{}, nil, slices.Clone(d.Capabilities)
	for i := range d.Capabilities {
		d.Capabilities[i].HTTP = nil
	}
	return d
}

// Locate puts the file and line in front of a refusal of the service, and names keys as the file does.
func (s *Service) Locate(err error) error {
	if located, ok := errors.AsType[*strictfile.Error](err); ok {
		err = located.Err // Its line is not one of this file.
	}
	if s.written != nil {
		err = s.written.Reword(err)
	}
	refusal := wire.Classify(err)
	keys := strings.NewReplacer("transport/base_url", "base_url", "transport.base_url", "base_url", "transport/ca_id", "ca_file",
		"ca_id", "ca_file", "cert_id", "cert_file", "auth/secret_id", "auth", "secret_id", "secret_file or secret_env")
	return s.document.Errorf(s.pointer+keys.Replace(refusal.Pointer), "service %s: %s", cmp.Or(s.Service, "without a name"), keys.Replace(refusal.Message))
}

func (l *loader) services() ([]*Service, error) {
	if fault := policy.Check(l.Policy); fault != nil {
		return nil, l.document.Errorf("/policy"+fault.Pointer(), "policy: %w", fault.Err)
	}
	var services []*Service
	var faults []error
	for i := range l.Registry.Services {
		s := &Service{document: l.document, pointer: fmt.Sprintf("/registry/services/%d", i)}
		err := l.fill(s, &l.Registry.Services[i])
		if err == nil && slices.ContainsFunc(services, func(other *Service) bool { return other.Service == s.Service && other.Version == s.Version }) {
			err = fmt.Errorf("version %s is listed twice; give one entry another version, or run a reachlet for each replica", s.Version)
		}
		if err != nil {
			faults = append(faults, s.Locate(err))
		}
		services = append(services, s)
	}
	return services, errors.Join(faults...)
}

// fill makes s the service of an entry, with what the rest of the file says of all services.
func (l *loader) fill(s *Service, e *entry) (err error) {
	s.Service = cmp.Or(e.AgentID, e.Name, e.Service)
	if err := e.liftCommand(); err != nil {
		return err
	}
	if s.written, err = l.readDefinition(e); err != nil {
		return err
	}
	s.Definition = s.written.AsWritten()
	if err := l.readMCP(s, e); err != nil {
		return err
	}
	if s.Transport == nil {
		return registry.Invalid("/transport/base_url", "say where the service listens, such as http://127.0.0.1:9000, or give the command of an MCP server")
	}
	if s.Secrets, err = l.readSecrets(e, &s.Endpoint); err != nil {
		return err
	}
	s.Namespace = cmp.Or(s.Namespace, l.Node.Namespace)
	s.Heartbeat = cmp.Or(s.Heartbeat, &wire.Heartbeat{})
	s.Heartbeat.Interval = cmp.Or(s.Heartbeat.Interval, l.Hub.HeartbeatInterval)
	if l.Policy != nil {
		own := cmp.Or(s.Policy, &wire.RuleSet{})
		s.Policy = &wire.RuleSet{Default: cmp.Or(own.Default, l.Policy.Default), Rules: slices.Concat(own.Rules, l.Policy.Rules)}
	}
	return check(&s.Definition)
}

func (l *loader) readDefinition(e *entry) (*definition.Written, error) {
	for _, transform := range definition.Transforms(e.adapters()) {
		if transform.JQFile != "" {
			l.files = append(l.files, l.path(transform.JQFile))
		}
	}
	text, err := e.asDefinition()
	if err != nil {
		return nil, err
	}
	document, err := strictfile.Single("entry", text)
	if err != nil {
		return nil, err
	}
	read, err := definition.FromDocument(document, l.dir)
	if err != nil {
		return nil, err
	}
	return &read.Written, nil
}

// adapters returns a definition that holds all of the entry's adapters.
func (e *entry) adapters() *wire.Definition {
	d := &wire.Definition{Adapter: e.Adapter}
	for _, o := range e.Capabilities {
		d.Capabilities = append(d.Capabilities, o.Capability)
	}
	return d
}

// check finds what a hub would refuse, except in adapters, which would link jq.
func check(d *wire.Definition) error {
	if err := openapi.Reconcile(d); err != nil {
		return err
	}
	if err := registry.Check(d); err != nil {
		return err
	}
	return cmp.Or(definition.CheckOperations(d), definition.CheckPolicy(d))
}
