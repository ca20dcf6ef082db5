// Package console drives the pages of `reach ui` in headless Chromium, against two
// live regions. It needs chromium and node on PATH, and playwright-core in REACH_NODE_MODULES:
//
//	go test -tags outside ./e2e/console
package console
