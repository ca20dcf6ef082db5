// Package lab runs a [testbed.Federation] of real processes, each hub on a
// machine of its own, and breaks their network, disks and clocks.
//
// A machine is a network namespace. The calling process first moves into
// namespaces of its own, so nothing touches the real network or mounts, and all
// vanishes when it ends. It plays the clients, and reaches every hub without delay.
// Several labs can run at once, in one process or in many.
//
// It needs Linux, root, and the Debian packages iproute2, nftables, util-linux,
// mount, e2fsprogs, vde-switch and vde-wirefilter.
//
//	func TestMain(m *testing.M) {
//		if err := lab.Isolate(); err != nil { // starts the program afresh, so it comes first
//			log.Fatal(err)
//		}
//		m.Run()
//	}
//
//	binary, err := testbed.Build(ctx, dir)
//	l, err := lab.Start(ctx, lab.Options{Options: testbed.Options{Binary: binary}, RoundTrip: 80 * time.Millisecond})
//	defer l.Close()
//	leader, err := l.Leader(ctx, "us")
//	undo, err := l.CutOff(leader) // or l.CutOff(l.Hubs("eu")...), l.Freeze(leader), leader.Kill()
//	…
//	err = undo() // or l.Heal(), for all faults
package lab
