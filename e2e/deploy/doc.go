// Package deploy tests what is under deploy/ without a container engine, a kubelet
// or systemd. Each artefact is checked by its own tool. The commands, users, mounts
// and probes in it are then read out and run in namespaces that the test makes.
//
// It needs Linux and root: go test -tags outside ./e2e/deploy
package deploy
