//go:build outside && linux

package deploy

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// object has the fields of a manifest that the tests act on.
type object struct {
	Kind     string
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Data map[string]string
	Spec struct {
		// of a Service
		ClusterIP, Type          string
		PublishNotReadyAddresses bool
		Selector                 map[string]any
		Ports                    []struct {
			Port                 int
			TargetPort, Protocol string
		}
		// of a StatefulSet
		ServiceName, PodManagementPolicy string
		Replicas                         int
		Ordinals                         struct{ Start int }
		Template                         struct {
			Metadata struct{ Labels map[string]string }
			Spec     podSpec
		}
		VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
	}
}

type podSpec struct {
	TerminationGracePeriodSeconds int
	SecurityContext               struct{ RunAsUser, RunAsGroup, FSGroup int }
	InitContainers, Containers    []containerSpec
	Volumes                       []struct {
		Name      string
		ConfigMap struct{ Name string }
		Projected struct {
			DefaultMode os.FileMode
			Sources     []struct {
				Secret struct {
					Name  string
					Items []struct{ Key, Path string }
				}
			}
		}
	}
}

type containerSpec struct {
	Name string
	Args []string
	Env  []struct {
		Name      string
		ValueFrom struct{ FieldRef struct{ FieldPath string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts []struct {
		Name, MountPath, SubPathExpr string
		ReadOnly                     bool
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// cluster plays Kubernetes for one namespace.
type cluster struct {
	*network
	objects map[string]object // by kind/name
	claims  string
}

const clusterSuffix = ".reach.svc.cluster.local"

func newCluster(t *testing.T, number int) *cluster {
	const resolver = "search reach.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5"
	return &cluster{network: newNetwork(t, number, resolver), objects: map[string]object{}, claims: scratch(t)}
}

func (c *cluster) apply(manifests string) {
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			c.t.Fatalf("%v in:\n%s", err, manifests)
		}
		text, err := json.Marshal(document)
		check(c.t, err)
		var o object
		check(c.t, json.Unmarshal(text, &o, json.MatchCaseInsensitiveNames(true)))
		c.objects[o.Kind+"/"+o.Metadata.Name] = o
	}
}

func (c *cluster) get(name string) object {
	o, ok := c.objects[name]
	if !ok {
		c.t.Fatalf("there is no %s", name)
	}
	return o
}

// pod is one life of a StatefulSet's pod. Each has a new address.
type pod struct {
	cluster        *cluster
	set            object
	name, fullName string
	host           *host
	spec           containerSpec
	container      *container
	process        *process
}

func (c *cluster) startPods(set string) (pods []*pod) {
	s := c.get("StatefulSet/" + set).Spec
	if s.PodManagementPolicy != "Parallel" {
		c.t.Fatal("the second pod would wait for the first to be ready, which needs the second")
	}
	for i := range s.Replicas {
		pods = append(pods, c.startPod(set, s.Ordinals.Start+i))
	}
	return pods
}

// startPod runs the init containers and starts the hub. DNS does not know the pod yet.
func (c *cluster) startPod(set string, ordinal int) *pod {
	p := &pod{cluster: c, set: c.get("StatefulSet/" + set), name: fmt.Sprintf("%s-%d", set, ordinal)}
	p.fullName = p.name + "." + p.set.Spec.ServiceName + clusterSuffix
	p.host = c.addHost(p.fullName, p.name)
	spec, volumes := p.set.Spec.Template.Spec, p.volumes()
	for _, s := range spec.InitContainers {
		first := p.create(s, volumes)
		first.run(slices.Concat(first.entrypoint, first.command)...)
	}
	p.spec = spec.Containers[0]
	p.container = p.create(p.spec, volumes)
	p.startHub()
	return p
}

func (p *pod) startHub() {
	p.process = p.container.start(slices.Concat(p.container.entrypoint, p.container.command)...)
}

// volumes belong to root and the pod's fsGroup, as a kubelet leaves them.
func (p *pod) volumes() map[string]string {
	c, spec, dirs := p.cluster, p.set.Spec.Template.Spec, map[string]string{}
	for _, claim := range p.set.Spec.VolumeClaimTemplates {
		dir := filepath.Join(c.claims, claim.Metadata.Name+"-"+p.name)
		check(c.t, os.MkdirAll(dir, 0o755))
		check(c.t, errors.Join(os.Chown(dir, 0, spec.SecurityContext.FSGroup), os.Chmod(dir, 0o775|os.ModeSetgid)))
		dirs[claim.Metadata.Name] = dir
	}
	for _, v := range spec.Volumes {
		dir := scratch(c.t)
		dirs[v.Name] = dir
		if v.ConfigMap.Name != "" {
			for name, text := range c.get("ConfigMap/" + v.ConfigMap.Name).Data {
				writeFile(c.t, filepath.Join(dir, name), text, 0o644)
			}
		}
		for _, source := range v.Projected.Sources {
			secret := c.get("Secret/" + source.Secret.Name)
			if len(source.Secret.Items) != len(secret.Data) {
				c.t.Fatalf("the chart mounts %d of the %d files in %s", len(source.Secret.Items), len(secret.Data), source.Secret.Name)
			}
			for _, item := range source.Secret.Items {
				data, err := base64.StdEncoding.DecodeString(secret.Data[item.Key])
				check(c.t, err)
				writeFile(c.t, filepath.Join(dir, item.Path), string(data), v.Projected.DefaultMode)
				check(c.t, os.Chown(filepath.Join(dir, item.Path), 0, spec.SecurityContext.FSGroup))
			}
		}
	}
	return dirs
}

func (p *pod) create(s containerSpec, volumes map[string]string) *container {
	built, user := buildImage(p.cluster.t, lastStage), p.set.Spec.Template.Spec.SecurityContext
	built.uid, built.gid, built.command = user.RunAsUser, user.RunAsGroup, nil
	var references []string
	for _, variable := range s.Env {
		built.env[variable.Name] = map[string]string{"metadata.name": p.name}[variable.ValueFrom.FieldRef.FieldPath]
		references = append(references, "$("+variable.Name+")", built.env[variable.Name])
	}
	expand := strings.NewReplacer(references...).Replace
	for _, arg := range s.Args {
		built.command = append(built.command, expand(arg))
	}
	var mounts []mount
	for _, m := range s.VolumeMounts {
		mounts = append(mounts, mount{filepath.Join(volumes[m.Name], expand(m.SubPathExpr)), m.MountPath, m.ReadOnly})
	}
	return newContainer(p.cluster.t, p.name+"/"+s.Name, built, p.host, mounts...)
}

// backs reports whether a Service leads to the pod before it is ready.
func (p *pod) backs(service object) bool {
	return service.Spec.PublishNotReadyAddresses && p.selectedBy(service)
}

func (p *pod) selectedBy(service object) bool {
	for label, value := range service.Spec.Selector {
		if p.set.Spec.Template.Metadata.Labels[label] != value && (label != "statefulset.kubernetes.io/pod-name" || value != p.name) {
			return false
		}
	}
	return len(service.Spec.Selector) > 0
}

// publish has DNS learn of the pod, if its Service allows that.
func (p *pod) publish() {
	if service := p.cluster.get("Service/" + p.set.Spec.ServiceName); service.Spec.ClusterIP == "None" && p.backs(service) {
		p.cluster.publish(p.fullName, p.host.address)
	}
}

func (p *pod) address(port string) string {
	for _, declared := range p.spec.Ports {
		if declared.Name == port {
			return fmt.Sprintf("%s:%d", p.host.address, declared.ContainerPort)
		}
	}
	p.cluster.t.Fatalf("%s has no port %q", p.name, port)
	return ""
}

func (p *pod) probe(which probe) error {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + p.address(which.HTTPGet.Port) + which.HTTPGet.Path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func (p *pod) await(which probe) {
	p.cluster.t.Helper()
	eventually(p.cluster.t, p.name+which.HTTPGet.Path, func() error { return p.probe(which) })
}

func awaitReady(pods ...*pod) {
	for _, p := range pods {
		p.publish()
	}
	for _, p := range pods {
		p.await(p.spec.ReadinessProbe)
	}
}
