package search

import "slices"

const (
	// A loop with less of the current run time waits until the heavier ones are settled.
	lightShare = 0.03
	// A set within this much of the time that its loops' shares allow is left as it is.
	nearIdeal = 0.08
	// maxVariants bounds the trials of other schedules and the like.
	maxVariants = 6
)

func (s *search) isLight(id int) bool { return s.byID[id].weight() < lightShare*s.time(s.best) }

// ideal is the part of the baseline's time that a loop saves if all threads share it evenly.
func (s *search) ideal(id int) float64 {
	return s.byID[id].weight() * (1 - 1/float64(max(s.threads, 2)))
}

// leavesRoom reports whether id could do much better than the members that it would replace.
func (s *search) leavesRoom(id int, members Set) bool {
	return s.byID[id].Share == 0 || s.ideal(id)-members.sum(s.savedBy) > nearIdeal*s.time(s.best)
}

func (s *search) savedBy(id int) float64 { return s.saved[id] }

// addTogether tries the loops among ids that replace nothing all at once, and reports whether that
// settled them. It is what a programmer tries first, and finds loops that gain little each or only together.
func (s *search) addTogether(ids []int) bool {
	base := s.best
	group := Set(s.compatible(Set(ids).where(func(id int) bool { return !s.clashesWith(base, id) })))
	if len(group) < 2 {
		return false
	}
	all, light := s.with(base, group...), !slices.ContainsFunc(group, func(id int) bool { return !s.isLight(id) })
	if !s.offer(all) || !slices.Equal(s.best, all) {
		settled := light && s.time(all) < s.time(base)*(1+clearGain) // Alone they would gain even less.
		for _, id := range group.where(func(int) bool { return settled }) {
			s.additions[id] = addition{}
		}
		return settled
	}
	for _, id := range group {
		s.additions[id] = addition{valid: true, gain: s.saved[id]}
	}
	if group.sum(s.ideal)-group.sum(s.savedBy) > nearIdeal*s.time(all) {
		s.dropHarmful(group)
	}
	return true
}

// dropHarmful finds out what each of group adds to the best set, by leaving it out.
func (s *search) dropHarmful(group Set) {
	all := s.best
	sets := make([]Set, len(group))
	for i, id := range group {
		sets[i] = all.without(id)
	}
	s.measure(sets...)
	for i, id := range group {
		if s.isValid(sets[i]) && s.isValid(all) {
			s.saved[id] = s.time(sets[i]) - s.time(all)
			s.additions[id] = addition{valid: true, gain: s.saved[id]}
		}
	}
	harmful := group.where(func(id int) bool { return s.looksFaster(all.without(id), all) })
	s.offerBest(append(sets, all.without(harmful...))...)
}

// tryVariants tries other forms of the heavy suggestions that fall short, such as a schedule for uneven work.
func (s *search) tryVariants() {
	left := maxVariants
	for _, id := range s.order {
		for _, variant := range s.byID[id].Variants {
			if left == 0 || s.wrong[variant] || !s.worthVarying(id) {
				continue
			}
			left--
			s.offer(s.with(s.best, variant))
		}
	}
}

func (s *search) worthVarying(id int) bool {
	// No schedule mends a loop that is entered too often, which shows in a time beyond slowest.
	const leastShare, slowest = 0.1, 1.2
	replaced := s.best.where(func(member int) bool { return member == id || s.clash(member, id) })
	return s.byID[id].Share >= leastShare*s.time(s.best) && s.leavesRoom(id, replaced) &&
		!slices.ContainsFunc(replaced, func(member int) bool { return s.inside(id, member) }) &&
		slices.ContainsFunc(s.measured, func(set Set) bool { return set.has(id) && s.time(set) <= slowest })
}
