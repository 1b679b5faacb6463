package search

import "slices"

// run repeats the algorithm until its best set passes the costly checks. Most sets are only
// steps on the way, so those come last. Repeating costs little, since no set is measured twice.
func (s *search) run(algorithm func(*search)) {
	for {
		algorithm(s)
		s.tryVariants()
		best := s.best
		if len(best) == 0 || s.looksFaster(s.checked, best) || s.check(best) || s.stopped() || s.unproven[best.String()] {
			return
		}
		// If no member is to blame, only checking each step can find the one that is.
		s.checksEachStep = s.checksEachStep || !slices.ContainsFunc(best, s.isWrong)
		s.best = s.checked
		clear(s.additions)
	}
}

// check makes set the result if it is sure to be faster than the baseline and passes every check.
func (s *search) check(set Set) bool {
	key := set.String()
	if _, asked := s.passed[key]; !asked && !s.stopped() {
		gains, err := s.engine.Gains(s.ctx, set)
		var ok bool
		var culprits []int
		if gains && err == nil {
			ok, culprits, err = s.engine.Confirm(s.ctx, set)
		}
		if s.err = err; err != nil {
			return false
		}
		if s.passed[key], s.unproven[key] = ok, !gains; gains && !ok {
			s.blame(set, culprits)
		}
	}
	if s.passed[key] {
		s.checked = set
	}
	return s.passed[key]
}

func (s *search) blame(set Set, culprits []int) {
	added := set.without(s.checked...)
	for _, id := range added {
		s.wrong[id] = s.wrong[id] || len(added) == 1 || slices.Contains(culprits, id)
	}
}

// checkInTime checks the fastest set so far, so that there is a result if time runs out.
func (s *search) checkInTime() {
	set := s.byTime(s.measured)[0]
	if len(s.checked) == 0 && s.time(s.best) < 1 && s.time(set) > s.time(s.best)*(1-clearGain) {
		s.check(s.best)
	} else if s.time(set) < s.time(s.checked)*(1-clearGain) {
		s.check(set)
	}
	if !s.isValid(s.best) {
		s.best = s.checked
	}
}
