package trial

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/cover"
)

const reachAdvice = "Call again with an also_run command that reaches those lines."

// coverageCheck is the counts of one version's runs.
type coverageCheck struct {
	worker
	subject *subject
	clang   toolchain.Clang
	configs []compiler.Config
	// counts has those of every run so far, by changed file.
	counts map[string][]cover.Counts
	// cut says that the last run was stopped.
	cut bool
}

// checkCoverage asks whether the changed code ran.
func (w worker) checkCoverage(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	if len(s.changes) == 0 {
		return evidence{Check: Check{ChangedCodeRan, NotNeeded, "No C or C++ code changed."}}, nil
	}
	notChecked := func(why string) evidence {
		return unchecked(ChangedCodeRan, "Whether the changed code ran", why, !e.Impatient)
	}
	clang, err := toolchain.FindClang()
	if err != nil {
		return notChecked("There is no clang: " + err.Error()), nil //nolint:nilerr // It is the evidence.
	}
	c := &coverageCheck{worker: w, subject: s, clang: clang, counts: map[string][]cover.Counts{}}
	for _, way := range []struct {
		kind  compilerKind
		flags []string
	}{{serialClang, cover.ClangFlags}, {withGCC, cover.GCCFlags}} {
		if config, ok := e.compilerFor(way.kind, clang, s); ok {
			config.Compile = slices.Concat(config.Compile, way.flags)
			c.configs = append(c.configs, config)
		}
	}
	err = c.runUntilCovered(ctx)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return notChecked("With counters: " + rejected.reason), nil
	}
	return c.evidence(), err
}

func (c *coverageCheck) runUntilCovered(ctx context.Context) error {
	const glance = time.Second
	e := c.engine
	// The build is serial, and the baseline may not be.
	patience := func(in *input) time.Duration { return e.limit(in, e.slowdown(6)+time.Duration(c.threads)) }
	var passes []resultPass
	if e.main.wall > 2*glance { // Changed code is usually hot.
		passes = append(passes, resultPass{e.main, conditions{threads: 1, limit: glance}})
	}
	teams := []int{1}
	if slices.ContainsFunc(slices.Collect(maps.Keys(c.subject.changes)), func(rel string) bool {
		return bytes.Contains(e.source(c.subject.Version, rel), []byte("omp_get_max_threads"))
	}) {
		teams = append(teams, sanitizerThreads) // It may choose between a serial and a parallel way.
	}
	for _, threads := range teams {
		for _, in := range e.inputs() {
			passes = append(passes, resultPass{in, conditions{threads: threads, limit: patience(in)}})
		}
	}
	for _, p := range passes {
		if err := c.count(ctx, p); err != nil {
			return err
		}
		if _, notRun := c.judge(); len(notRun) == 0 {
			break
		}
	}
	return nil
}

// count adds one run's counts.
func (c *coverageCheck) count(ctx context.Context, p resultPass) error {
	made, err := c.buildFirst(ctx, c.subject.Version, p.in, c.configs)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(c.engine.project.Scratch(), "counts")
	if err != nil {
		return err
	}
	p.env, p.keepsProducts = cover.ClangEnv(dir), true
	x, err := c.execute(ctx, made, p.in, p.conditions)
	if err != nil {
		return err
	}
	defer x.Discard()
	c.cut = x.Stopped != ""
	export, read := c.exportLLVM, cover.ReadLLVM
	if !made.config.Lenient {
		export, read = c.exportGcov, cover.ReadGcov
	}
	path, err := export(ctx, x, dir)
	if path == "" || err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	counts, err := read(file)
	if err != nil {
		return &rejection{reason: sentence("The counts cannot be read: " + err.Error())}
	}
	for rel := range c.subject.changes {
		path := filepath.Join(c.copy.Root, rel)
		if c.counts[rel] = append(c.counts[rel], counts[path]...); len(counts[path]) == 0 && project.IsUnit(rel) && !made.Log.Compiled(path) {
			c.counts[rel] = append(c.counts[rel], cover.NotBuilt)
		}
	}
	return nil
}

// exportLLVM returns no file for a run that started no program of the project.
func (c *coverageCheck) exportLLVM(ctx context.Context, x *execution, dir string) (string, error) {
	if raw, _ := os.ReadDir(dir); len(raw) == 0 { // Unreadable is as good as empty.
		return "", nil
	}
	merged := dir + ".profdata"
	if _, err := c.runTool(ctx, cmp.Or(c.clang.Tool("llvm-profdata"), "llvm-profdata"), "merge", "-o", merged, dir); err != nil {
		return "", err
	}
	args := []string{cmp.Or(c.clang.Tool("llvm-cov"), "llvm-cov"), "export", "-skip-functions", "-skip-expansions", "-instr-profile", merged}
	programs := slices.Clone(x.made.Programs.Paths)
	for _, call := range slices.Concat(x.made.Log, x.Compiles) {
		if call.Linked {
			programs = append(programs, call.Output)
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(programs))) {
		if inplace.IsFreshProduct(path) {
			args = append(args, "-object", path)
		}
	}
	return c.runTool(ctx, args...)
}

func (c *coverageCheck) exportGcov(ctx context.Context, x *execution, _ string) (string, error) {
	// Each release of gcc reads only its own files: gcc-12 has gcov-12.
	name := strings.Replace(x.made.config.CC[len(x.made.config.CC)-1], "gcc", "gcov", 1)
	if !strings.Contains(filepath.Base(name), "gcov") {
		name = "gcov"
	}
	args, ran := []string{name, "--json-format", "--stdout"}, false
	err := project.Walk(c.copy.Root, func(path string, _ fs.DirEntry) error {
		if ran = ran || filepath.Ext(path) == ".gcda"; filepath.Ext(path) == ".gcno" {
			args = append(args, path)
		}
		return nil
	})
	if !ran || err != nil {
		return "", err
	}
	return c.runTool(ctx, args...)
}

// judge lists the changed lines with code that ran, and with code that did not.
func (c *coverageCheck) judge() (ran, notRun []Line) {
	for rel, change := range c.subject.changes {
		counts := c.counts[rel]
		if len(c.counts) == 0 {
			counts = []cover.Counts{cover.NotBuilt}
		}
		result := change.Judge(counts)
		for _, line := range result.Ran {
			ran = append(ran, c.subject.place(rel, line))
		}
		for _, line := range result.NotRun {
			notRun = append(notRun, c.subject.place(rel, line))
		}
	}
	return ran, notRun
}

func (c *coverageCheck) evidence() evidence {
	ran, notRun := c.judge()
	found, when := evidence{Check: Check{Name: ChangedCodeRan}}, ""
	if c.cut {
		when = " before the run was stopped"
	}
	switch {
	case len(c.counts) == 0:
		return unchecked(ChangedCodeRan, "Whether the changed code ran", "No run left its counts", !c.engine.Impatient)
	case len(ran) > 0 && len(notRun) == 0:
		found.Status, found.Detail = Passed, "All the changed code ran."
	case len(ran) > 0:
		found.Status, found.Detail = Partial, "Some of the changed code did not run"+when+"."
		found.warnings = []string{"The changed code at " + listLines(notRun) + " did not run" + when + ", so it is unchecked. " + reachAdvice}
	// A suggestion changes only code that was seen to run, though perhaps late.
	case len(notRun) > 0 && c.cut && c.engine.Impatient:
		found.Status, found.Detail = Partial, "The changed code did not run"+when+"."
	case len(notRun) > 0:
		found.Status, found.Detail = Rejected, "None of the changed code ran"+when+": "+listLines(notRun)+"."
		found.doubt, found.advice = found.Detail, reachAdvice
	case c.engine.isBaseline(c.subject.plain.Programs):
		found.Status, found.Detail = Rejected, "The changed code is not in the built program, which is the same as the baseline's."
		found.doubt, found.advice = found.Detail, "Call again with a build that uses the changed code."
	default:
		found.Status, found.Detail = NotNeeded, "Only declarations changed."
	}
	return found
}
