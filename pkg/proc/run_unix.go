//go:build unix

package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// order is what the supervisor needs of a Spec. It travels as gob, which unlike
// JSON keeps bytes that are not UTF-8.
type order struct {
	Path                     string
	Args, Env                []string
	Dir                      string
	Timeout, Grace           time.Duration
	MemoryLimit, OutputLimit int64
	Namespaces               bool
}

type report struct {
	Result     Result
	StartError string
}

// Run runs spec and returns once its whole tree is gone. A command that fails
// or meets a limit is a Result; the error is for one that could not start, and
// for a cancelled ctx.
func Run(ctx context.Context, spec Spec) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	path, err := exec.LookPath(spec.Args[0])
	if err != nil {
		return Result{}, err
	}
	self, err := executable()
	if err != nil {
		return Result{}, err
	}
	// The supervisor reads its order from the lifeline, and takes its end as our death.
	orders, lifeline, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer lifeline.Close()
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return Result{}, errors.Join(err, orders.Close())
	}
	defer reports.Close()

	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: []string{"GOMAXPROCS=1"},
		Stdout: spec.Stdout, Stderr: spec.Stderr, ExtraFiles: []*os.File{orders, reportsEnd},
		// Its own group, so that a signal to ours leaves it alive to clean up.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		WaitDelay:   time.Second,
	}
	if err := errors.Join(supervisor.Start(), orders.Close(), reportsEnd.Close()); err != nil {
		return Result{}, fmt.Errorf("starting a supervisor: %w", err)
	}
	sendErr := gob.NewEncoder(lifeline).Encode(order{
		path, spec.Args, spec.Env, spec.Dir, spec.Timeout, spec.Grace, spec.MemoryLimit, spec.OutputLimit, spec.Namespaces,
	})
	// One more byte asks for an orderly stop. It is lost only on a supervisor that has finished.
	defer context.AfterFunc(ctx, func() { _, _ = lifeline.Write([]byte{0}) })()

	var outcome report
	readErr := gob.NewDecoder(reports).Decode(&outcome)
	waitErr := supervisor.Wait()
	switch {
	case ctx.Err() != nil:
		return outcome.Result, ctx.Err()
	case sendErr != nil || readErr != nil:
		return Result{}, fmt.Errorf("the supervisor of %s was lost: %w", spec.Args[0], errors.Join(sendErr, readErr, waitErr))
	case outcome.StartError != "":
		return Result{}, fmt.Errorf("starting %s: %s", spec.Args[0], outcome.StartError)
	}
	return outcome.Result, nil
}
