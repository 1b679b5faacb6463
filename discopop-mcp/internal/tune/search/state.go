package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	// minGain is the least part of the current run time that is worth a trial, or a pragma.
	minGain = 0.02
	// clearGain needs no second look to show that a loop earns its place.
	clearGain = 0.10
	// After batchSize trials the search takes stock, which may spare it the rest.
	batchSize = 8
)

// search is the state that all algorithms share. After the first error it asks the
// engine nothing more and every trial reads as lost, so the algorithms run out
// without checking for errors themselves.
type search struct {
	pool
	ctx    context.Context
	engine Engine
	err    error

	threads int

	// best is the fastest set so far, and checked the last that passed every check.
	best, checked  Set
	checksEachStep bool

	measured []Set // the empty set first
	scores   map[string]Score
	compared map[[2]string]bool
	// passed has the outcome of each check, and unproven the sets that failed it for lack of a sure gain.
	passed, unproven map[string]bool
	inTrial          map[int]bool
	wrong            map[int]bool // invalid alone, or blamed by Confirm
	additions        map[int]addition
	// saved estimates what each member of a best set took off the baseline's time.
	saved map[int]float64
}

// addition is the outcome of adding one suggestion to a set.
type addition struct {
	valid bool
	gain  float64 // in units of the baseline's time; negative for a loss
}

func newSearch(ctx context.Context, suggestions []Suggestion, engine Engine) *search {
	return &search{
		pool: newPool(suggestions), ctx: ctx, engine: engine, threads: engine.Threads(),
		measured: []Set{nil}, scores: map[string]Score{"": {Valid: true, Time: 1}},
		passed: map[string]bool{}, unproven: map[string]bool{}, compared: map[[2]string]bool{},
		inTrial: map[int]bool{}, wrong: map[int]bool{}, additions: map[int]addition{}, saved: map[int]float64{},
	}
}

func (s *search) stopped() bool {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	return s.err != nil
}

func (s *search) isMeasured(set Set) bool {
	_, ok := s.scores[set.String()]
	return ok
}

// measure hands the sets that are new to the engine, as one batch if there is time for that.
func (s *search) measure(sets ...Set) {
	var batch []Set
	for _, set := range sets {
		if !s.isMeasured(set) && !slices.ContainsFunc(batch, func(b Set) bool { return slices.Equal(b, set) }) {
			batch = append(batch, set)
		}
	}
	for len(batch) > 0 {
		left := s.engine.TrialsLeft()
		if left < 1 {
			s.checkInTime()
		}
		if s.stopped() {
			return
		}
		n := min(max(left, 1), len(batch))
		s.measureBatch(batch[:n])
		batch = batch[n:]
	}
}

func (s *search) measureBatch(batch []Set) {
	scores, err := s.engine.Measure(s.ctx, batch)
	if err == nil && len(scores) != len(batch) {
		err = fmt.Errorf("measuring %d sets gave %d scores", len(batch), len(scores))
	}
	if s.err = err; err != nil {
		return
	}
	for i, set := range batch {
		s.scores[set.String()], s.measured = scores[i], append(s.measured, set)
		for _, id := range set {
			s.inTrial[id] = true
			s.wrong[id] = s.wrong[id] || len(set) == 1 && !scores[i].Valid
		}
	}
}

// time is infinite for a set that is unmeasured or known to be wrong.
func (s *search) time(set Set) float64 {
	key := set.String()
	if ok, asked := s.passed[key]; ok {
		return s.scores[key].Time
	} else if asked || !s.scores[key].Valid || slices.ContainsFunc(set, s.isWrong) {
		return math.Inf(1)
	}
	return s.scores[key].Time
}

func (s *search) isWrong(id int) bool  { return s.wrong[id] }
func (s *search) isValid(set Set) bool { return !math.IsInf(s.time(set), 1) }

// looksFaster goes by the scores alone, which costs nothing.
func (s *search) looksFaster(a, b Set) bool { return s.time(a) < s.time(b)*(1-minGain) }

func (s *search) byTime(sets []Set) []Set {
	return slices.SortedStableFunc(slices.Values(sets), func(a, b Set) int { return cmp.Compare(s.time(a), s.time(b)) })
}

// faster asks once for each pair: asking again would give noise a second chance.
func (s *search) faster(a, b Set) bool {
	pair := [2]string{a.String(), b.String()}
	if _, asked := s.compared[pair]; !asked && !s.stopped() {
		s.compared[pair], s.err = s.engine.Faster(s.ctx, a, b)
	}
	return s.compared[pair] && s.err == nil
}

// adopt makes set the best, unless it is checked now and fails. Its new members share the credit by their weight.
func (s *search) adopt(set Set) bool {
	if s.checksEachStep && !s.check(set) {
		return false
	}
	weight := func(id int) float64 { return s.byID[id].weight() }
	added := set.without(s.best...)
	gain := s.time(s.best) - s.time(set) + s.best.without(set...).sum(s.savedBy)
	for _, id := range added {
		s.saved[id] = gain * weight(id) / added.sum(weight)
	}
	s.best = set
	return true
}

// offer makes set the best if it is faster. If a check blames some of its members, the rest get another chance.
func (s *search) offer(set Set) bool {
	s.measure(set)
	if len(set) == 0 || !s.looksFaster(set, s.best) || !s.faster(set, s.best) {
		return false
	}
	if s.adopt(set) {
		return true
	}
	rest := set.without(s.best...).where(func(id int) bool { return !s.wrong[id] })
	return len(rest) > 0 && slices.ContainsFunc(set, s.isWrong) && s.offer(s.with(s.best, rest...))
}

// offerBest measures sets as one batch, and accepts the fastest that passes.
func (s *search) offerBest(sets ...Set) bool {
	s.measure(sets...)
	return slices.ContainsFunc(s.byTime(sets), s.offer)
}

// measureAdditions tries each of ids alone on top of base, as one batch.
func (s *search) measureAdditions(base Set, ids []int) []Set {
	sets := s.each(base, ids)
	s.measure(sets...)
	for i, id := range ids {
		s.additions[id] = addition{valid: s.isValid(sets[i]), gain: s.time(base) - s.time(sets[i])}
	}
	return sets
}

// isHot reports whether even a perfect speedup of the loop could be seen. A loop
// that is cold in the baseline may be hot in a faster one.
func (s *search) isHot(id int) bool { return s.byID[id].weight() >= minGain*s.time(s.best) }

func (s *search) skipped() map[int]string {
	reasons := map[int]string{}
	for _, id := range s.pick(func(id int) bool { return !s.inTrial[id] }) {
		selected := s.best.where(func(member int) bool { return s.clash(member, id) })
		switch {
		case len(selected) > 0 && s.inside(id, selected[0]):
			reasons[id] = fmt.Sprintf("It is inside the loop of suggestion %d, which was tried instead.", selected[0])
		case !s.isHot(id):
			reasons[id] = "Its loop takes too little of the run time."
		case s.err != nil:
			reasons[id] = "The search ended before its turn."
		default:
			reasons[id] = "It overlaps a suggestion that was tried instead."
		}
	}
	return reasons
}
