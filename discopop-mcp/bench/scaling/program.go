package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

// A time is the least of this many plain runs.
const runs = 3

var mark = regexp.MustCompile(`// ([a-z_]+)(, fixable)?$`)

type program struct {
	name, dir, cc, cxx string
	text               []byte
	// cause is empty for a program that scales well.
	cause   scaling.Cause
	lines   map[int]bool
	fixable bool
}

type result struct {
	scaling.Accounting
	// loss is measured on a plain build, and tuned is the tuned program's speed as a part of the clean one's.
	loss, tuned float64
}

func newProgram(name, scratch, cc string) *program {
	p := &program{name: name, dir: filepath.Join(scratch, name), lines: map[int]bool{}}
	p.cc, p.cxx = script.Compilers(project.Settings{"CC": cc, "CXX": map[string]string{"gcc": "g++"}[cc]})
	p.text, _ = programs.ReadFile("testdata/" + name) // It was just listed.
	for i, line := range strings.Split(string(p.text), "\n") {
		if m := mark.FindStringSubmatch(line); m != nil {
			p.cause, p.lines[i+1], p.fixable = scaling.Cause(m[1]), true, m[2] != ""
		}
	}
	return p
}

func (p *program) buildCommand(source, output string) string {
	compiler, openMP := map[string]string{".c": "$CC", ".cpp": "$CXX"}[filepath.Ext(source)], "-fopenmp"
	if p.cause == scaling.NoOpenMP {
		openMP = ""
	}
	return fmt.Sprintf("%s -O2 %s %s -o %s -lm", compiler, openMP, source, output)
}

func (p *program) try(ctx context.Context, server *servertest.Server, tune bool) (r result, err error) {
	if err := errors.Join(os.MkdirAll(p.dir, 0o755), os.WriteFile(filepath.Join(p.dir, p.name), p.text, 0o644)); err != nil {
		return r, err
	}
	answer, err := server.Do(ctx, "profile_program", servertest.Arguments{Project: p.dir, Build: p.buildCommand(p.name, "prog"), Run: "./prog", CC: p.cc, CXX: p.cxx})
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal([]byte(answer.Text), &struct{ Scaling *scaling.Accounting }{&r.Accounting}); err != nil {
		return r, err
	}
	if err := p.build(ctx, p.name, "planted"); err != nil {
		return r, err
	}
	times, err := p.time(ctx, "OMP_THREAD_LIMIT=1 KMP_WARNINGS=0 ./planted", "./planted")
	if err != nil {
		return r, err
	}
	if r.loss = 1 - times[0]/times[1]/float64(runtime.NumCPU()); tune && p.fixable {
		r.tuned, err = p.tune(ctx, server)
	}
	return r, err
}

func (p *program) tune(ctx context.Context, server *servertest.Server) (float64, error) {
	if _, err := server.Do(ctx, "run_auto_tuning", servertest.Arguments{Project: p.dir, Config: "main", Apply: true}); err != nil {
		return 0, err
	}
	clean := strings.Replace(p.name, ".", ".clean.", 1)
	text, err := programs.ReadFile("testdata/" + clean)
	if err := errors.Join(err, os.WriteFile(filepath.Join(p.dir, clean), text, 0o644), p.build(ctx, clean, "clean"), p.build(ctx, p.name, "tuned")); err != nil {
		return 0, err
	}
	times, err := p.time(ctx, "./clean", "./tuned")
	return times[0] / times[1], err
}

func (p *program) build(ctx context.Context, source, output string) error {
	return p.shell(ctx, p.buildCommand(source, output))
}

// time runs the commands in turn.
func (p *program) time(ctx context.Context, first, second string) (seconds [2]float64, err error) {
	for round := range runs {
		for i, command := range []string{first, second} {
			started := time.Now()
			err = errors.Join(err, p.shell(ctx, command))
			if took := time.Since(started).Seconds(); round == 0 || took < seconds[i] {
				seconds[i] = took
			}
		}
	}
	return seconds, err
}

func (p *program) shell(ctx context.Context, command string) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "CC="+p.cc, "CXX="+p.cxx)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", command, err, out)
	}
	return nil
}
