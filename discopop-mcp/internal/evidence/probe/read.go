package probe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

var kinds = [...]evidence.Kind{evidence.Flow, evidence.Anti, evidence.Output}

// Read returns what the runs that wrote to dir showed, for every loop of the plan. Their programs must still exist.
// A value that leaves a loop is seen only if it is read soon after.
func (p *Plan) Read(ctx context.Context, dir string, sources sample.Sources) (*evidence.Evidence, error) {
	processes, err := readProcesses(dir, len(p.loops))
	if err != nil {
		return nil, err
	}
	r := &reader{Plan: p, places: map[llvm.Address][]place{}, calls: map[evidence.Call]bool{}}
	if err := r.symbolize(ctx, processes, sources); err != nil {
		return nil, err
	}
	return r.evidence(processes), nil
}

func readProcesses(dir string, loops int) (processes []*process, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if ours, _ := filepath.Match("probe.??????", entry.Name()); !ours {
			continue
		}
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		p, err := readProcess(file, loops)
		if _ = file.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		// Many processes may be forks that only start another program.
		if p != nil && slices.ContainsFunc(p.Counts[:loops], func(c counts) bool { return c.Entries > 0 || c.Longest > 0 }) {
			processes = append(processes, p)
		}
	}
	return processes, err
}

type reader struct {
	*Plan
	places map[llvm.Address][]place // innermost first
	calls  map[evidence.Call]bool
}

type place struct {
	evidence.Place
	own bool
}

func (r *reader) symbolize(ctx context.Context, processes []*process, sources sample.Sources) error {
	for _, p := range processes {
		for _, call := range p.Calls {
			r.places[p.callAt(call.Site)], r.places[p.address(call.Callee)] = nil, nil
		}
		for _, loop := range p.loops {
			for _, s := range loop.sites {
				for _, pc := range s.chain() {
					r.places[p.callAt(pc)] = nil
				}
			}
		}
	}
	addresses := slices.Collect(maps.Keys(r.places))
	found, err := llvm.Symbolize(ctx, sources.Symbolizer, addresses)
	if resolved, err := filepath.EvalSymlinks(sources.Copy); err == nil {
		sources.Copy = resolved
	}
	files := map[string]place{}
	for i, frames := range found {
		for _, frame := range frames {
			at, known := files[frame.File]
			if !known {
				at.File, at.own = sources.Original(frame.File)
				files[frame.File] = at
			}
			at.Line, at.Column = frame.Line, frame.Column
			if at.Line == 0 { // The compiler merged the code of two lines.
				at.Line = frame.StartLine
			}
			r.places[addresses[i]] = append(r.places[addresses[i]], place{r.unmarked(at.Place), at.own})
		}
	}
	return err
}

func (r *reader) evidence(processes []*process) *evidence.Evidence {
	found := &evidence.Evidence{}
	for i := range r.loops {
		loop := r.loop(i, processes)
		found.Loops, found.Executed = append(found.Loops, loop), append(found.Executed, loop.Seen...)
	}
	found.Loops, found.Executed = append(found.Loops, r.unwatched...), sorted(found.Executed, evidence.Place.Compare)
	for _, p := range processes {
		for _, call := range p.Calls {
			site, callee := r.places[p.callAt(call.Site)], r.places[p.address(call.Callee)]
			if len(site) == 0 || !site[0].own {
				continue
			}
			entered := evidence.Call{Site: site[0].Place}
			if len(callee) > 0 {
				entered.Callee = callee[len(callee)-1].Place
			}
			r.calls[entered] = true
		}
	}
	found.Calls = slices.SortedFunc(maps.Keys(r.calls), func(a, b evidence.Call) int {
		return cmp.Or(a.Site.Compare(b.Site), a.Callee.Compare(b.Callee))
	})
	return found
}

func (r *reader) loop(i int, processes []*process) evidence.Loop {
	loop := r.loops[i]
	complete, lost, consecutive := true, false, int64(0)
	for _, p := range processes {
		count, found := p.Counts[i], p.loops[i]
		loop.Entries += count.Entries
		loop.Iterations += max(count.Iterations, count.Longest, found.Observed) // The last entry may not have ended.
		loop.Longest, loop.Observed = max(loop.Longest, count.Longest), loop.Observed+found.Observed
		complete, lost, consecutive = complete && p.Finished != 0 && found.Gaps == 0, lost || found.Lost != 0, max(consecutive, found.Consecutive)
		r.addAccesses(&loop, p, found)
	}
	loop.Seen = sorted(loop.Seen, evidence.Place.Compare)
	loop.Entering, loop.Leaving = sorted(loop.Entering, compareAccesses), sorted(loop.Leaving, compareAccesses)
	loop.Dependences = nearest(loop.Dependences)
	switch {
	case loop.Iterations == 0:
		loop.Notes = []string{"The probed run did not get to this loop's iterations."}
	case lost:
		loop.Seen, loop.Notes = nil, []string{"The loop has more accesses than the probe can tell apart, so dependences may be missing."}
	case complete:
		loop.Coverage = evidence.Complete
	case consecutive >= min(loop.Longest, 2):
		loop.Coverage = evidence.Sampled
	default:
		loop.Seen, loop.Notes = nil, []string{"The probe could not watch two whole iterations in a row, so dependences may be missing."}
	}
	return loop
}

func (r *reader) addAccesses(loop *evidence.Loop, p *process, found findings) {
	accesses := make([]evidence.Access, len(found.sites))
	for i, s := range found.sites {
		if s.Flags&inHandler == 0 { // A signal's handler is no part of the loop that it interrupts.
			accesses[i] = r.access(p, s)
		}
		if accesses[i].File == "" { // A dependence must not get lost for want of a place.
			accesses[i].Place = loop.Place
		}
		loop.Seen = append(loop.Seen, accesses[i].Place)
		if s.Flags&entering != 0 {
			loop.Entering = append(loop.Entering, accesses[i])
		}
		if s.Flags&leaving != 0 {
			loop.Leaving = append(loop.Leaving, accesses[i])
		}
	}
	for _, d := range found.dependences {
		loop.Dependences = append(loop.Dependences, evidence.Dependence{
			Kind: kinds[d.Kind], Source: accesses[d.Source], Sink: accesses[d.Sink], Distance: int64(d.Distance),
		})
	}
}

// access places a site in the innermost function of the project's own, and notes the calls that led there.
func (r *reader) access(p *process, s site) (access evidence.Access) {
	var callee evidence.Place
	for _, pc := range s.chain() {
		if pc == 0 {
			callee, access.Via = evidence.Place{}, evidence.Place{}
		}
		for _, at := range r.places[p.callAt(pc)] {
			if !at.own {
				continue
			}
			if callee.File != "" {
				r.calls[evidence.Call{Site: at.Place, Callee: callee}] = true
			}
			if callee = at.Place; access.File == "" {
				access.Place = at.Place
			} else {
				access.Via = at.Place
			}
		}
	}
	return access
}

func sorted[T comparable](list []T, compare func(a, b T) int) []T {
	slices.SortFunc(list, compare)
	return slices.Compact(list)
}

func compareAccesses(a, b evidence.Access) int {
	return cmp.Or(a.Compare(b.Place), a.Via.Compare(b.Via))
}

// nearest keeps, for each pair of places, the dependence of the least known distance.
func nearest(all []evidence.Dependence) []evidence.Dependence {
	byEnds := func(a, b evidence.Dependence) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), compareAccesses(a.Source, b.Source), compareAccesses(a.Sink, b.Sink))
	}
	slices.SortFunc(all, func(a, b evidence.Dependence) int {
		return cmp.Or(byEnds(a, b), cmp.Compare(uint64(a.Distance-1), uint64(b.Distance-1))) //nolint:gosec // 0 wraps, and comes last
	})
	return slices.CompactFunc(all, func(a, b evidence.Dependence) bool { return byEnds(a, b) == 0 })
}
