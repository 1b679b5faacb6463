package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const oneInputWarning = "This rests on one input. Pass also_run with other kinds: a size that no block or thread count divides, " +
	"a tiny or empty input, other options, or the project's tests."

// resultPass is one run whose result is compared.
type resultPass struct {
	in *input
	conditions
}

func (p resultPass) String() string { return fmt.Sprintf("%q with %s", p.in.Name, p.conditions) }

func (w worker) resultPasses(s *subject) (passes []resultPass) {
	e := w.engine
	crowd := 2*max(w.threads, w.node.Cores()) + 3
	for _, in := range e.inputs() {
		patient := max(e.limit(in, 6), 6*in.wall+5*time.Second)
		switch {
		case in == e.main && s.mayHaveThreads():
			passes = append(passes,
				resultPass{in, conditions{threads: 3, team: 2, limit: patient}},
				resultPass{in, conditions{threads: crowd, schedule: "guided", limit: patient}},
				// Dealing out single iterations shows the most, but can be too slow to finish.
				resultPass{in, conditions{threads: 4, schedule: "static,1", limit: 3*in.wall + time.Second}})
		case in == e.main:
		// Where a validate.sh decides, a bare comparison on another configuration must not overrule it.
		case e.main.Validate != "" && in.Validate == "" && in.command == "":
		default:
			if passes = append(passes, resultPass{in, conditions{threads: w.threads, limit: patient}}); s.mayHaveThreads() {
				passes = append(passes, resultPass{in, conditions{threads: crowd, schedule: "static,1", limit: patient}})
			}
		}
	}
	return passes
}

// runPass has no schedule to vary where every loop names its own.
func (w worker) runPass(ctx context.Context, v Version, p *resultPass) error {
	if varied := w.engine.varySchedules(v); p.schedule != "" && varied.key() != v.key() {
		v = varied
	} else {
		p.schedule = ""
	}
	made, err := w.plainBuild(ctx, v, p.in)
	if err == nil {
		_, err = w.try(ctx, made, p.in, p.conditions, false, w.verify)
	}
	return err
}

// baselineFails reports whether the baseline itself goes wrong with those threads.
func (w worker) baselineFails(ctx context.Context, p resultPass) bool {
	e := w.engine
	if !e.checking.baseline.FollowThreadCount() || p.threads == w.threads && p.team == 0 && p.schedule == "" {
		return false
	}
	unrecorded := e.baseline
	unrecorded.IDs = nil
	rejected, ok := errors.AsType[*rejection](w.runPass(ctx, unrecorded, &p))
	return ok && !rejected.stopped
}

// checkResults compares the runs that timing did not make: other inputs, teams and schedules.
func (w worker) checkResults(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	found := evidence{Check: Check{Name: SameResult, Status: Passed}}
	compared, runs, unfinished := []string{strconv.Quote(e.main.Name)}, 1, []string(nil)
	for _, p := range w.resultPasses(s) {
		asWritten := p.schedule == ""
		err := w.runPass(ctx, s.Version, &p)
		rejected, _ := errors.AsType[*rejection](err)
		switch {
		case err == nil:
			if runs++; !slices.Contains(compared, strconv.Quote(p.in.Name)) {
				compared = append(compared, strconv.Quote(p.in.Name))
			}
		case rejected == nil, rejected.stopped && asWritten && p.team == 0:
			return evidence{}, err
		case rejected.stopped:
			if unfinished = append(unfinished, p.String()); p.team != 0 && !e.Impatient {
				found.doubt, found.advice = rejected.reason, "Make sure that no thread waits for one that a smaller team lacks, then call again."
			}
		case w.baselineFails(ctx, p):
			found.Status, found.warnings = Partial, append(found.warnings, "The baseline has this too. "+rejected.reason)
		default:
			return evidence{}, err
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
	if found.Detail += " on " + strings.Join(compared, ", "); s.mayHaveThreads() {
		found.Detail += fmt.Sprintf(", in %d runs with various teams and schedules", runs)
	}
	if found.Detail += "."; len(unfinished) > 0 {
		found.Detail += " Too slow to finish: " + strings.Join(unfinished, "; ") + "."
	}
	if len(unfinished) > 1 {
		found.Status = Partial
	}
	if len(compared) == 1 {
		found.warnings = append(found.warnings, oneInputWarning)
	}
	return found, nil
}
