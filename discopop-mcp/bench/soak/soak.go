package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

type operation string

const (
	gather   operation = "gather_data"
	tune     operation = "run_auto_tuning"
	apply    operation = "apply"
	rollback operation = "rollback"
)

type soak struct {
	binary, dir string
	random      *rand.Rand
	server      *servertest.Server
	ids         []string

	lasts            map[operation]time.Duration // when last left to finish
	kills, inMidCall map[operation]int
}

func (s *soak) run(ctx context.Context, kills int) (err error) {
	if err := servertest.Sample().Write(s.dir); err != nil {
		return err
	}
	if s.server, err = servertest.Start(exec.CommandContext(ctx, s.binary)); err != nil {
		return err
	}
	defer func() { _ = s.server.Close() }() // It may have been killed.
	if err := s.server.SetUp(ctx, s.dir, servertest.SampleBuild, servertest.SmallRun, servertest.LargeRun); err != nil {
		return err
	}
	if err := s.route(ctx); err != nil {
		return err
	}
	for done := 0; done < kills; {
		// The gathers come last, as they can take away what the other calls need.
		round := []operation{tune, tune, apply, apply, apply, rollback, rollback, rollback}
		s.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		for _, op := range append(round, gather, gather) {
			done++
			if err := s.killDuring(ctx, op); err != nil {
				return fmt.Errorf("kill %d, in %s: %w", done, op, err)
			}
		}
		if err := s.route(ctx); err != nil {
			return fmt.Errorf("the route after kill %d: %w", done, err)
		}
		fmt.Fprintf(os.Stderr, "%d kills survived\n", done)
	}
	return nil
}

// call returns op's request. Each tuning has a new script, so that it cannot be
// answered from the trials of an earlier one.
func (s *soak) call(ctx context.Context, op operation, force bool) (tool string, arguments servertest.Arguments, err error) {
	switch op {
	case gather:
		return string(op), servertest.Arguments{Project: s.dir, Config: "small", Force: force}, nil
	case tune:
		if force {
			script := fmt.Sprintf("# %d\n%s", s.random.Uint64(), servertest.LargeRun)
			_, err = s.server.Do(ctx, "create_execution_configuration", servertest.Arguments{Project: s.dir, Config: "large", Script: script})
		}
		return string(op), servertest.Arguments{Project: s.dir, Config: "large", Apply: true}, err
	}
	return "manage_patches", servertest.Arguments{Project: s.dir, Action: string(op), IDs: s.ids}, nil
}

func (s *soak) finish(ctx context.Context, op operation) error {
	tool, arguments, err := s.call(ctx, op, op == tune)
	if err != nil {
		return err
	}
	began := time.Now()
	_, err = s.server.Do(ctx, tool, arguments)
	// A gather that resumes is shorter than the forced ones that get killed.
	if took := time.Since(began); op != gather || took > s.lasts[op] {
		s.lasts[op] = took
	}
	return err
}

func (s *soak) route(ctx context.Context) (err error) {
	if err := s.finish(ctx, gather); err != nil {
		return err
	}
	if s.ids, err = s.server.Suggestions(ctx, s.dir); err != nil {
		return err
	}
	if err := s.finish(ctx, tune); err != nil {
		return err
	}
	for _, want := range []int{0, len(s.ids), 0} {
		if err := s.reach(ctx, want); err != nil {
			return err
		}
	}
	return s.checkNoStrayFiles()
}

// reach applies both suggestions, or none.
func (s *soak) reach(ctx context.Context, want int) error {
	got, err := s.applied(ctx)
	if err != nil || got == want {
		return err
	}
	op := apply
	if want == 0 {
		op = rollback
	}
	if err := s.finish(ctx, op); err != nil {
		return err
	}
	if got, err = s.applied(ctx); err == nil && got != want {
		err = fmt.Errorf("%s left %d suggestions applied", op, got)
	}
	return err
}

// applied counts the applied suggestions, on which the server and the sources must agree.
func (s *soak) applied(ctx context.Context) (int, error) {
	answer, err := s.server.Do(ctx, "get_project_status", servertest.Arguments{Project: s.dir})
	if err != nil {
		return 0, err
	}
	pragmas, err := servertest.Sample().Pragmas(s.dir)
	if err == nil && pragmas != len(answer.Applied) {
		err = fmt.Errorf("the sources hold %d pragmas, but the server says %s", pragmas, answer.Text)
	}
	return pragmas, err
}

func (s *soak) killDuring(ctx context.Context, op operation) error {
	before := 0
	if op == rollback || op == tune && s.random.IntN(2) == 0 {
		before = len(s.ids)
	}
	if err := s.reach(ctx, before); err != nil {
		return err
	}
	tool, arguments, err := s.call(ctx, op, true)
	if err != nil {
		return err
	}
	answered := make(chan error, 1)
	go func(server *servertest.Server) {
		_, err := server.Ask(ctx, tool, arguments, nil)
		answered <- err
	}(s.server)
	time.Sleep(time.Duration(s.random.Float64() * float64(s.lasts[op])))
	if err := s.server.Kill(); err != nil {
		return err
	}
	if s.kills[op]++; <-answered != nil {
		s.inMidCall[op]++
	}
	if _, err := servertest.Sample().Pragmas(s.dir); err != nil {
		return err
	}
	server, err := servertest.Start(exec.CommandContext(ctx, s.binary))
	if err != nil {
		return err
	}
	s.server = server
	// A tuning may select any number. The other calls do all or nothing.
	after, err := s.applied(ctx)
	if err == nil && op != tune && after != before && (op == gather || after != len(s.ids)-before) {
		err = fmt.Errorf("%d suggestions were applied before the call, and %d are now", before, after)
	}
	return err
}

func (s *soak) checkNoStrayFiles() error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if servertest.Sample()[entry.Name()] == nil && !slices.Contains([]string{".discopop", "prog"}, entry.Name()) {
			return fmt.Errorf("%s was left in the project", entry.Name())
		}
	}
	return err
}
