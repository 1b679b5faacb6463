package sample

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Sources says how addresses become places in the user's files.
type Sources struct {
	// Symbolizer is the path of llvm-symbolizer.
	Symbolizer string
	// Copy is the tree that was built, and Root the user's own.
	Copy, Root string
}

// Read returns the profile of the runs that wrote to dir. Their programs must still exist.
func Read(ctx context.Context, dir string, sources Sources) (*Profile, error) {
	tables, err := loadTables(dir)
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		return nil, fault.Newf("the run started no program that the build had linked with $CC or $CXX, or it cleared the environment first").
			Next("Give a run command that starts what the build command makes, by a path relative to the project.")
	}
	frames := map[llvm.Address][]Frame{}
	for _, t := range tables {
		for _, n := range t.nodes {
			frames[t.address(n.Key)] = nil
		}
	}
	if err := sources.Symbolize(ctx, frames); err != nil {
		return nil, err
	}
	return assemble(tables, frames), nil
}

// Queued returns how long the threads of the runs that wrote to dir were ready to run, and had no core.
func Queued(dir string) (sum time.Duration, err error) {
	tables, err := loadTables(dir)
	for _, t := range tables {
		sum += t.Queued
	}
	return sum, err
}

func loadTables(dir string) ([]*table, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var tables []*table
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "samples.") {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		t, err := parseTable(content)
		if err != nil {
			return nil, fault.Newf("the file of samples is damaged: %v", err).Next("Make room on the disk, and profile again.")
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func assemble(tables []*table, frames map[llvm.Address][]Frame) *Profile {
	p := &Profile{}
	var (
		problems uint32
		cpuTime  time.Duration
	)
	for _, t := range tables {
		problems, cpuTime = problems|t.Problems, cpuTime+t.CPUTime
		for i, n := range t.nodes {
			if n.Running <= 0 && n.Blocked <= 0 {
				continue
			}
			addresses, tag := t.stack(uint32(i))
			var stack []Frame
			for _, address := range addresses {
				stack = append(stack, frames[address]...)
			}
			if n.Running > 0 {
				p.Stacks = append(p.Stacks, Stack{Frames: stack, Time: n.Running, Tag: tag})
				p.Total, p.Samples = p.Total+n.Running, p.Samples+int(n.Samples)
			}
			if n.Idle > 0 {
				p.Stacks = append(p.Stacks, Stack{Frames: stack, Time: n.Idle, Tag: tag, Waiting: true})
				p.Total, p.Waiting = p.Total+n.Idle, p.Waiting+n.Idle
			}
			if n.Blocked > 0 {
				p.Blocked = append(p.Blocked, Stack{Frames: stack, Time: n.Blocked, Tag: tag, Waiting: true})
			}
		}
	}
	slices.SortStableFunc(p.Stacks, func(a, b Stack) int { return cmp.Compare(b.Time, a.Time) })
	p.Notes = p.gaps(problems, cpuTime)
	return p
}

// gaps says what the samples leave out.
func (p *Profile) gaps(problems uint32, cpuTime time.Duration) (notes []string) {
	if problems&tableFull != 0 {
		notes = append(notes, "The program has too many different call stacks: later ones were counted for their outer frames only.")
	}
	if problems&signalTaken != 0 {
		notes = append(notes, "Sampling ended when the program set its own handler for SIGURG.")
	}
	if problems&noWatcher != 0 {
		notes = append(notes, "Only the main thread's CPU time was sampled: the sampler could not start its thread or read /proc.")
	}
	// Each thread's last few milliseconds are always missed.
	if missed := cpuTime - (p.Total - p.Waiting); missed > cpuTime/5 && missed > 100*time.Millisecond {
		notes = append(notes, fmt.Sprintf("%d%% of the CPU time was not sampled: it was in threads that live for a few milliseconds, or that a library starts with all signals blocked.", 100*missed/cpuTime))
	}
	if p.Samples >= 10 && p.Share(func(f Frame) bool { return f.Own }) == 0 {
		notes = append(notes, "No sample lies in the project's sources: the program was stripped, deleted after its run, or not compiled with $CC or $CXX.")
	}
	return notes
}

// Symbolize fills in the frames of each address, at least one for each.
func (s Sources) Symbolize(ctx context.Context, frames map[llvm.Address][]Frame) error {
	addresses := slices.Collect(maps.Keys(frames))
	found, err := llvm.Symbolize(ctx, s.Symbolizer, addresses)
	if err != nil {
		return err
	}
	if err := s.borrowLines(ctx, addresses, found); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(s.Copy); err == nil {
		s.Copy = resolved
	}
	type source struct {
		path string
		own  bool
	}
	files := map[string]source{}
	for i, address := range addresses {
		module := ""
		if address.Module != "" {
			module = filepath.Base(address.Module)
		}
		if len(found[i]) == 0 {
			found[i] = []llvm.Frame{{}}
		}
		for depth, frame := range found[i] {
			file, known := files[frame.File]
			if !known {
				file.path, file.own = s.Original(frame.File)
				files[frame.File] = file
			}
			frame.File = file.path
			frames[address] = append(frames[address], Frame{Frame: frame, Own: file.own, Inlined: depth < len(found[i])-1, Module: module})
		}
	}
	return nil
}

// borrowLines gives code without a line that of the code before it. An instruction
// that clang merged from two lines has none, and would be missing from its loop.
func (s Sources) borrowLines(ctx context.Context, addresses []llvm.Address, found [][]llvm.Frame) error {
	steps := []uint64{2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128}
	lacksLine := func(f llvm.Frame) bool { return f.File != "" && f.Line == 0 }
	var (
		lacking []int
		nearby  []llvm.Address
	)
	for i, frames := range found {
		if slices.ContainsFunc(frames, lacksLine) {
			lacking = append(lacking, i)
			for _, step := range steps {
				nearby = append(nearby, llvm.Address{Module: addresses[i].Module, Offset: addresses[i].Offset - step})
			}
		}
	}
	before, err := llvm.Symbolize(ctx, s.Symbolizer, nearby)
	if err != nil {
		return err
	}
	for n, i := range lacking {
		for _, frames := range before[n*len(steps):][:len(steps)] {
			if len(frames) > 0 && !slices.ContainsFunc(frames, lacksLine) && frames[len(frames)-1].Function == found[i][len(found[i])-1].Function {
				found[i] = frames
				break
			}
		}
	}
	return nil
}

// Original maps a file of the build to the user's tree, and reports whether it is the project's.
func (s Sources) Original(file string) (string, bool) {
	if file == "" {
		return "", false
	}
	built := file
	if !filepath.IsAbs(built) { // From -ffile-prefix-map, or a library's own build.
		built = filepath.Join(s.Copy, built)
	}
	if resolved, err := filepath.EvalSymlinks(filepath.Dir(built)); err == nil {
		built = filepath.Join(resolved, filepath.Base(built))
	}
	if rel, inside := project.Within(s.Copy, built); inside && (filepath.IsAbs(file) || project.Exists(built)) {
		return filepath.Join(s.Root, rel), true
	}
	return file, false
}
