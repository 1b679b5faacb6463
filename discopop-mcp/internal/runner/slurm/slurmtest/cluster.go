// Package slurmtest starts a real two-node Slurm on loopback, for tests.
package slurmtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

const configuration = `ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port0}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={dir}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,sched_min_interval=0
MpiDefault=none
MailProg=/bin/true
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%n.pid
SlurmdParameters=config_overrides
ReturnToService=0
KillWait=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={port1} CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={port2} CPUs=2
PartitionName=all Nodes=n1,n2 Default=YES State=UP
PartitionName=urgent Nodes=n1,n2 State=UP PriorityTier=2
`

// Cluster has the nodes n1 and n2, of two cores each. Jobs in its partition
// "urgent" pre-empt those in the default one.
type Cluster struct{ t testing.TB }

// Start runs a cluster until the test ends, and sets SLURM_CONF for it. Where
// that is impossible the test is skipped, except in CI, where it fails.
func Start(t testing.TB) Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Slurm")
	}
	if err := start(t); err != nil && os.Getenv("CI") == "" {
		t.Skipf("Slurm cannot run here: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return Cluster{t}
}

func start(t testing.TB) error {
	// A test's own directory can be too long a path for a socket.
	dir, err := os.MkdirTemp("", "slurm") //nolint:usetesting // See above.
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := configure(dir); err != nil {
		return err
	}
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")

	// The supervisor ends each daemon and its jobs, even if the test is killed.
	ctx, stop := context.WithCancel(context.Background())
	var daemons sync.WaitGroup
	t.Cleanup(func() { stop(); daemons.Wait() })
	died := make(chan error, 4)
	launch := func(args ...string) {
		env := os.Environ()
		daemons.Go(func() {
			var log proc.Tail
			_, err := proc.Run(ctx, proc.Spec{Args: args, Dir: dir, Env: env, Stdout: &log, Stderr: &log})
			died <- fmt.Errorf("%s ended (%w): %s", args[0], err, &log)
		})
	}
	await := func(what string, ready func() bool) error {
		for deadline := time.After(time.Minute); !ready(); {
			select {
			case err := <-died:
				return err
			case <-deadline:
				return fmt.Errorf("timed out waiting for %s", what)
			case <-time.After(100 * time.Millisecond):
			}
		}
		return nil
	}
	socket := filepath.Join(dir, "munge.socket")
	launch("munged", "--foreground", "--force", "--socket="+socket, "--key-file="+dir+"/munge.key", "--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed")
	if err := await("munged", func() bool { _, err := os.Stat(socket); return err == nil }); err != nil {
		return err
	}
	launch("slurmctld", "-D")
	launch("slurmd", "-D", "-N", "n1")
	launch("slurmd", "-D", "-N", "n2")
	return await("two idle nodes", func() bool {
		states, _ := exec.CommandContext(ctx, "sinfo", "--noheader", "--Node", "--partition=all", "--format=%t").Output()
		return string(states) == "idle\nidle\n"
	})
}

func configure(dir string) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	host, _, _ = strings.Cut(host, ".")
	values := []string{"{dir}", dir, "{user}", me.Username, "{host}", host}
	for i := range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close() // only after all three are chosen
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		values = append(values, fmt.Sprintf("{port%d}", i), port)
	}
	if err := os.WriteFile(filepath.Join(dir, "munge.key"), []byte(rand.Text()+rand.Text()), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "slurm.conf"), []byte(strings.NewReplacer(values...).Replace(configuration)), 0o600)
}

// Run runs one of Slurm's commands and returns its output.
func (c Cluster) Run(name string, args ...string) string {
	c.t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		c.t.Errorf("%s %q: %v: %s", name, args, err, output)
	}
	return string(output)
}

// AwaitQueue waits until the states of the jobs, sorted and joined by spaces, are want.
func (c Cluster) AwaitQueue(want string) {
	c.t.Helper()
	var got string
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if got = strings.Join(strings.Fields(c.Run("squeue", "--noheader", "--sort=T", "--format=%T")), " "); got == want {
			return
		}
	}
	c.t.Errorf("the queue holds %q, want %q", got, want)
}
