package search

import (
	"cmp"
	"slices"
)

const (
	// worstPartner is the greatest loss, alone, of a loop that may still gain with
	// others, unless it is an outermost one with a heavyShare. One sweep of a stencil
	// can lose threefold, by moving the grid between caches.
	worstPartner, heavyShare = 0.75, 0.15
	// Pairs are tried among this many losers.
	pairedLoops = 4
	// While the best time is above unexplained, the shares may be wrong.
	unexplained = 0.7
	coldTrials  = 5
	// A greater loss is taken as real, however noisy the machine.
	mostObscured = 0.3
)

// addEach tries each of ids alone on top of the best set, then all that gained
// at once.
func (s *search) addEach(ids []int) {
	base := s.best
	s.measureAdditions(base, ids)
	gaining := s.byGain(Set(ids).where(func(id int) bool { return s.looksFaster(s.with(base, id), base) }))
	if all := s.with(base, s.compatible(gaining)...); len(gaining) > 1 {
		s.measure(all)
		if s.time(all) <= s.time(s.with(base, gaining[0])) {
			s.offer(all)
		}
	}
	// These are left if the gaining conflict, or one of them has a race.
	for _, id := range gaining {
		if !s.wrong[id] && !s.clashesWith(s.best.without(base...), id) {
			s.offer(s.with(s.best, id))
		}
	}
}

func (s *search) byGain(ids []int) []int {
	return slices.SortedStableFunc(slices.Values(ids), func(a, b int) int {
		return cmp.Compare(s.additions[b].gain, s.additions[a].gain)
	})
}

// mayGain reports whether a loop that was tried could be of use in some set.
func (s *search) mayGain(id int) bool {
	tried := s.additions[id]
	outermost := !slices.ContainsFunc(s.outers[id], func(outer int) bool { return !s.wrong[outer] })
	return tried.valid && !s.wrong[id] && (tried.gain > -worstPartner || outermost && s.byID[id].Share >= heavyShare)
}

// partners lists the loops that were right but gained nothing alone.
func (s *search) partners() []int {
	return s.pick(func(id int) bool {
		displaced := slices.ContainsFunc(s.best, func(member int) bool { return s.clash(member, id) && !s.inside(id, member) })
		return s.mayGain(id) && !s.best.has(id) && !displaced && !s.isLight(id)
	})
}

// addPartners looks for loops that gain only together: all the losers at once, then
// pairs of the heaviest, and all but the worst.
func (s *search) addPartners() {
	for partners := s.partners(); len(partners) > 1; partners = s.partners() {
		group := s.byGain(s.compatible(partners))
		if len(group) > 1 && s.offer(s.with(s.best, group...)) {
			continue
		}
		var sets []Set
		if len(group) > 3 {
			sets = append(sets, s.with(s.best, group[:len(group)-1]...))
		}
		heaviest := partners[:min(len(partners), pairedLoops)]
		for i, a := range heaviest {
			for _, b := range heaviest[:i] {
				if !s.clash(a, b) {
					sets = append(sets, s.with(s.best, a, b))
				}
			}
		}
		if !s.offerBest(sets...) {
			return
		}
	}
}

// cold lists the outermost loops that were too light for a trial of their own, if
// together they matter or the run time is still mostly unexplained.
func (s *search) cold() []int {
	ids := s.compatible(s.pick(func(id int) bool {
		return !s.inTrial[id] && !s.isHot(id) && !s.clashesWith(s.best, id)
	}))
	total := Set(ids).sum(func(id int) float64 { return s.byID[id].weight() })
	if now := s.time(s.best); now < unexplained && total < clearGain*now {
		return nil
	}
	return ids
}

// addCold tries the cold loops as one group, and halves a group in which a wrong or
// harmful loop may hide a gain.
func (s *search) addCold() {
	queue := [][]int{s.cold()}
	for i := 0; i < min(len(queue), coldTrials) && len(queue[i]) > 0; i++ {
		group := queue[i]
		set := s.with(s.best, group...)
		if !s.offer(set) && len(group) > 1 && s.time(set) > s.time(s.best)*(1+clearGain) {
			queue = append(queue, group[:len(group)/2], group[len(group)/2:])
		}
	}
}

// prune drops the members of the best set that add nothing. Each smaller set is held
// against the full one, so that losses within the noise cannot pile up.
func (s *search) prune() {
	full := s.best
	doubtful := s.pick(func(id int) bool {
		return full.has(id) && s.additions[id].gain < min(clearGain*s.time(full), s.ideal(id)/2)
	})
	if len(full) < 2 {
		return
	}
	smaller := make([]Set, len(doubtful))
	for i, id := range doubtful {
		smaller[i] = full.without(id)
	}
	s.measure(smaller...)
	holdsUp := func(set Set) bool {
		s.measure(set)
		return s.time(set) < s.time(full)*(1+clearGain) && (!s.looksFaster(full, set) || !s.faster(full, set))
	}
	idle := Set(doubtful).where(func(id int) bool { return holdsUp(full.without(id)) })
	if len(idle) == 0 {
		return
	}
	// The most harmful go first, as their removal may be all that the noise allows.
	slices.SortStableFunc(idle, func(a, b int) int { return cmp.Compare(s.time(full.without(a)), s.time(full.without(b))) })
	lean := full.without(idle...)
	if len(lean) == 0 || !holdsUp(lean) || s.looksFaster(full.without(idle[0]), lean) {
		lean = full
		for _, id := range idle {
			if next := lean.without(id); len(next) > 0 && holdsUp(next) && s.time(next) < s.time(lean)*(1+clearGain) {
				lean = next
			}
		}
	}
	if len(lean) < len(full) && s.faster(lean, nil) {
		s.adopt(lean)
	}
}

// addObscured lets the heavy loops that were left out run against the best set,
// if the machine was noisy enough for their few timed runs to hide a gain. It comes
// last, since the scores then no longer rank the best set rightly.
func (s *search) addObscured() {
	noise := 0.0
	for _, score := range s.scores {
		noise = max(noise, score.Noise)
	}
	if noise < clearGain {
		return
	}
	slack := min(noise, mostObscured)
	for _, id := range s.partners() {
		now := s.time(s.best)
		if s.byID[id].Share < heavyShare*now || s.clashesWith(s.best, id) || s.additions[id].gain < -slack*now {
			continue
		}
		set := s.with(s.best, id)
		if s.measure(set); s.time(set) < now*(1+slack) && s.faster(set, s.best) {
			s.adopt(set)
		}
	}
}

// finish is the common end of the algorithms that combine suggestions.
func (s *search) finish() {
	s.addPartners()
	s.addCold()
	s.prune()
	s.addObscured()
}
