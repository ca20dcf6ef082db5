//go:build outside && linux

package deploy

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/hubconfig"
)

const chart = repository + "/deploy/helm/reach"

// operator is a shell in a cluster, whose folder holds fed.
type operator struct {
	*container
	home string
}

func newOperator(c *cluster, home string) operator {
	built := buildImage(c.t, "demo")
	return operator{newContainer(c.t, "operator", built, c.addHost(), mount{source: home, target: built.dir}), home}
}

// helm runs a verb with the flags of the manual's install command.
func (o operator) helm(verb, region string, flags ...string) *exec.Cmd {
	args := []string{verb, chart}
	for _, word := range documented(o.t, "helm upgrade --install")[5:] {
		args = append(args, strings.Replace(word, "fed/helm/us", filepath.Join(o.home, "fed/helm", region), 1))
	}
	return testbed.Command("helm", append(args, flags...)...)
}

func (o operator) install(c *cluster, region string, flags ...string) {
	output(o.t, o.helm("lint", region, append(flags, "--strict")...))
	c.apply(output(o.t, o.helm("template", region, flags...)))
	secrets, err := filepath.Glob(filepath.Join(o.home, strings.Replace(documented(o.t, "kubectl apply")[3], "/us/", "/"+region+"/", 1), "*"))
	check(o.t, err)
	for _, secret := range secrets {
		c.apply(readFile(o.t, secret))
	}
}

// provideEcho runs the Compose examples' tool and reachlet, which uses the chart's Service for clients.
func (o operator) provideEcho(c *cluster, region string, ready *pod) {
	service := c.get("Service/reach-" + region)
	port := service.Spec.Ports[0]
	if !ready.selectedBy(service) || ready.address(port.TargetPort) != fmt.Sprintf("%s:%d", ready.host.address, port.Port) {
		o.t.Fatalf("the Service for clients does not lead to %s", ready.name)
	}
	c.publish(service.Metadata.Name+clusterSuffix, ready.host.address)
	c.publish("echo"+clusterSuffix, o.host.address)
	hub := fmt.Sprintf("%s.reach.svc:%d", service.Metadata.Name, port.Port)
	o.run("reach", "auth", "issue", "echo", "--out", "creds", "--creds", "fed/admin/"+region, "--hub", hub)
	writeFile(o.t, filepath.Join(o.home, "reach.yaml"), readFile(o.t, repository, "deploy/compose/reach.yaml"), 0o644)
	o.start("echo")
	o.start("reachlet", "start", "--config", "reach.yaml", "--hub", hub)
}

func (o operator) callEcho(through *pod) string {
	return o.await("reach", "call", "echo", "say", `{"text":"hello"}`, "--json", "--creds", "fed/admin/us", "--hub", through.address("api"))
}

func TestOutsideHelmOneCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 4)
	o := newOperator(c, buildImage(t, "demo").volume(t))
	o.run(documented(t, "reach init --dir fed --helm --region us ")...)
	o.install(c, "us", "--set", "config.limits.message_bytes=8388608")

	// While no name resolves, the hubs are alive but not ready.
	pods := c.startPods("reach-us")
	for _, p := range pods {
		p.await(p.spec.StartupProbe)
		check(t, p.probe(p.spec.LivenessProbe))
		if p.probe(p.spec.ReadinessProbe) == nil {
			t.Fatalf("%s is ready before it has met its siblings", p.name)
		}
	}
	awaitReady(pods...)
	o.provideEcho(c, "us", pods[1])
	wantText(t, o.callEcho(pods[0]), "hello")

	config, err := hubconfig.Load(pods[0].container.root + pods[0].container.command[2])
	check(t, err)
	grace := time.Duration(pods[0].set.Spec.Template.Spec.TerminationGracePeriodSeconds) * time.Second
	if grace <= config.DrainTimeout || config.Limits.MessageBytes != 8388608 {
		t.Errorf("with a grace period of %s, the hub has %+v", grace, config)
	}

	// After a rotation the Secrets are useless, so a pod that returns has used the keys on its volume.
	o.run("reach", "ca", "rotate", "--dir", "fed")
	o.await("reach", "ca", "rotate", "--dir", "fed", "--finish")
	replace := func(ordinal int, meanwhile func(old *pod)) {
		old := pods[ordinal-1]
		old.process.stop()
		c.unplug(old.host)
		meanwhile(old)
		p := c.startPod("reach-us", ordinal)
		p.await(p.spec.StartupProbe) // DNS still gives the old address.
		awaitReady(p)
		wantText(t, o.callEcho(p), "hello")
		pods[ordinal-1] = p
	}
	replace(1, func(*pod) {})

	o.run(documented(t, "reach init --dir fed --helm --refresh")...)
	o.run(documented(t, "reach init --dir fed --helm --add")...)
	o.install(c, "us")
	replace(3, func(old *pod) { check(t, os.RemoveAll(filepath.Join(c.claims, "state-"+old.name))) })
	added := c.startPod("reach-us", 4)
	awaitReady(added)
	wantText(t, o.callEcho(added), "hello")

	for flag, want := range map[string]string{
		"--namespace=other": "--namespace reach", "--set=image=": "no image", "--set=config.node=x": "config.node", "--set=replicas=5": "replicas",
	} {
		out, err := o.helm("template", "us", flag).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("helm template %s: %v, want a failure that says %q:\n%s", flag, err, want, out)
		}
	}
}

func TestOutsideHelmTwoClusters(t *testing.T) {
	t.Parallel()
	us, eu := newCluster(t, 5), newCluster(t, 6)
	home := buildImage(t, "demo").volume(t)
	inUS, inEU := newOperator(us, home), newOperator(eu, home)
	inUS.run(documented(t, "reach init --dir fed --helm --region us=")...)
	own := filepath.Join(home, "own.yaml")
	writeFile(t, own, `external: {annotations: {hostname: "{{ .hub.host }}"}}`, 0o644)
	inUS.install(us, "us", "-f", own)
	inEU.install(eu, "eu", "-f", own)
	pods := slices.Concat(us.startPods("reach-us"), eu.startPods("reach-eu"))

	// A hub exits while its host does not resolve, and the kubelet starts it again.
	for _, p := range pods {
		wantText(t, fmt.Sprint(p.process.wait(testbed.Patience)), "advertise address", "no such host")
	}
	balance(t, us, eu, pods)
	for _, p := range pods {
		p.startHub()
	}
	awaitReady(pods...)
	inEU.provideEcho(eu, "eu", pods[3])
	for _, p := range pods[:3] {
		wantText(t, inUS.callEcho(p), "hello", `"region": "eu"`)
	}
}

// balance gives each LoadBalancer Service an address and a name. Nothing else passes between the clusters.
func balance(t *testing.T, a, b *cluster, pods []*pod) {
	var forwards strings.Builder
	for i, p := range pods {
		for _, service := range p.cluster.objects {
			if service.Spec.Type != "LoadBalancer" || !p.backs(service) {
				continue
			}
			address := netip.AddrFrom4([4]byte{10, 200, 0, byte(i + 1)})
			a.publish(service.Metadata.Annotations["hostname"], address)
			b.publish(service.Metadata.Annotations["hostname"], address)
			for _, port := range service.Spec.Ports {
				fmt.Fprintf(&forwards, "ip daddr %s %s dport %d dnat to %s\n", address, strings.ToLower(port.Protocol), port.Port, p.address(port.TargetPort))
			}
		}
	}
	check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0)) // of the test's own namespace
	nft := testbed.Command("nft", "-f", "-")
	nft.Stdin = strings.NewReader(fmt.Sprintf(`table ip balancers {
		chain arriving { type nat hook prerouting priority -100
			%s }
		chain leaving { type nat hook postrouting priority 100; ct status dnat masquerade; }
		chain crossing { type filter hook forward priority 0; ct status dnat accept; iifname . oifname { %[2]s . %[3]s, %[3]s . %[2]s } drop; }
	}
	`, &forwards, a.bridge(), b.bridge()))
	output(t, nft)
	t.Cleanup(func() { tool(t, "nft", "delete table ip balancers") })
}
