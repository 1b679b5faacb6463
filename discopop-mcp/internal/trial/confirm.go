package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// Confirm runs the remaining checks on a measured version: its result under
// other thread counts and schedules, and the race check.
func (e *Engine) Confirm(ctx context.Context, v Version) (*Trial, error) {
	t := e.memory.trial(v.key())
	if t.Outcome != Unconfirmed {
		return t, nil
	}
	progress.Reportf(ctx, "checking %s for wrong results and data races", v.Name)
	home := e.laneOf(v)
	other := e.lanes[(slices.Index(e.lanes, home)+1)%len(e.lanes)]

	var results, races evidence
	var racesErr error
	racing, stopRacing := context.WithCancel(ctx)
	defer stopRacing()
	checkRaces := func() {
		racesErr = other.use(racing, runner.Shared, func(b bench) (err error) {
			races, err = b.checkRaces(racing, v)
			return err
		})
	}
	// Neither check is timed, so with a second lane they run side by side.
	var beside sync.WaitGroup
	if other != home {
		beside.Go(checkRaces)
	}
	err := home.use(ctx, runner.Shared, func(b bench) (err error) {
		results, err = b.checkResults(ctx, v)
		return err
	})
	if err != nil {
		stopRacing()
	} else if other == home {
		checkRaces()
	}
	beside.Wait()

	if err == nil {
		t.Checks, t.Warnings, err = []Check{results.Check}, slices.Concat(results.warnings, races.warnings), racesErr
	}
	if err == nil {
		t.Checks, t.Outcome = append(t.Checks, races.Check), Valid
	}
	return t, e.conclude(v, t, err)
}

// evidence is a check that found nothing, and how far it got.
type evidence struct {
	Check
	warnings []string
}

// loopDirective matches a worksharing loop's pragma: its name, then its clauses with any continued lines.
var loopDirective = regexp.MustCompile(`(?m)^([ \t]*#[ \t]*pragma[ \t]+omp[ \t]+(?:parallel[ \t]+)?for(?:[ \t]+simd)?)\b((?:.*\\\r?\n)*.*)`)

// varySchedules lets OMP_SCHEDULE choose for each loop that names no schedule, so that one build serves many.
func (e *Engine) varySchedules(v Version) Version {
	varied := v
	varied.Files = project.Contents{}
	for rel := range e.baseline.Files {
		if content := e.source(v, rel); content != nil && project.IsSource(rel) {
			varied.Files[rel] = content
		}
	}
	maps.Copy(varied.Files, v.Files)
	for rel, content := range varied.Files {
		if !loopDirective.Match(content) {
			continue
		}
		varied.Files[rel] = loopDirective.ReplaceAllFunc(content, func(directive []byte) []byte {
			if scheduleClause.Match(directive) {
				return directive
			}
			return loopDirective.ReplaceAll(directive, []byte("$1 schedule(runtime)$2"))
		})
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(varied.Files)), func(rel string) bool { return !bytes.Equal(varied.Files[rel], e.source(v, rel)) }) {
		return v
	}
	return varied
}

var scheduleClause = regexp.MustCompile(`\bschedule\s*\(`)

func (b bench) checkResults(ctx context.Context, v Version) (evidence, error) {
	e := b.engine
	varied := e.varySchedules(v)
	patient := func(in *input) time.Duration { return 6*in.wall + 5*time.Second }
	type pass struct {
		version Version
		in      *input
		conditions
	}
	crowd := 2*max(b.threads, b.node.Cores()) + 3
	passes := []pass{
		{v, e.main, conditions{threads: 3, limit: patient(e.main)}},
		{varied, e.main, conditions{threads: crowd, schedule: "guided", limit: patient(e.main)}},
		// Dealing out single iterations shows the most, but can be too slow to finish.
		{varied, e.main, conditions{threads: 4, schedule: "static,1", limit: 3*e.main.wall + time.Second}},
	}
	found := evidence{Check: Check{Name: SameResult, Status: Passed}}
	if usable, err := b.smallInputCompares(ctx); err != nil {
		return found, err
	} else if usable {
		passes = append(passes, pass{varied, e.small, conditions{threads: 5, schedule: "static,1", limit: patient(e.small)}})
	}
	done, unfinished := []string{conditions{threads: b.threads}.String()}, []string(nil)
	for _, p := range passes {
		if varied.key() == v.key() { // Every loop names its own schedule.
			p.schedule = ""
		}
		made, err := b.plainBuild(ctx, p.version, p.in)
		if err == nil {
			_, err = b.try(ctx, made, p.in, p.conditions, false, b.verify)
		}
		name := p.String()
		if p.in != e.main {
			name += fmt.Sprintf(" on %q", p.in.Name)
		}
		if rejected, ok := errors.AsType[*rejection](err); ok && rejected.stopped {
			unfinished = append(unfinished, name)
		} else if err != nil {
			return found, err
		} else {
			done = append(done, name)
		}
	}
	found.Detail = "Exit code, stdout, stderr and written files equal the baseline's"
	switch {
	case e.main.Validate != "":
		found.Detail = "validate.sh passed"
	case e.main.reference.NothingToCompare:
		found.Status, found.Detail = Partial, "The output holds no result; the exit code and the rest equal the baseline's"
	case e.main.reference.Unrepeatable != "":
		found.Status, found.Detail = Partial, "What is repeatable in the output equals the baseline's"
	}
	found.Detail += " with " + strings.Join(done, "; ") + "."
	if len(unfinished) > 0 {
		found.Detail += " Too slow to finish with " + strings.Join(unfinished, "; ") + "."
	}
	if len(unfinished) > 1 {
		found.Status = Partial
	}
	return found, nil
}

// smallInputCompares reports whether results can be checked on the small input too.
func (b bench) smallInputCompares(ctx context.Context) (bool, error) {
	small := b.engine.small
	// Where a validate.sh decides, a bare comparison on another input must not overrule it.
	if small == nil || b.engine.main.Validate != "" && small.Validate == "" {
		return false, nil
	}
	if !small.studied {
		err := b.study(ctx, small)
		if _, broken := errors.AsType[*rejection](err); !broken && err != nil {
			return false, err
		}
		small.studied, small.works = true, err == nil
	}
	return small.works, nil
}
