package search

import (
	"math/rand/v2"
	"slices"
)

// independent measures each suggestion alone and never combines them.
func (s *search) independent() {
	for batch := range slices.Chunk(s.pick(s.isHot), batchSize) {
		s.offerBest(s.each(nil, batch)...)
	}
	if len(s.best) == 0 {
		cold := s.cold()
		s.offerBest(s.each(nil, cold[:min(len(cold), coldTrials)])...)
	}
}

// linear keeps each addition that stays valid, whatever its time, and only then
// takes out what slows the set down.
func (s *search) linear() {
	var kept Set
	for _, id := range s.order {
		if !s.isHot(id) || s.clashesWith(kept, id) {
			continue
		}
		if next := s.measureAdditions(kept, []int{id})[0]; s.isValid(next) {
			s.offer(next)
			// A race found only now may be in a loop that was kept earlier.
			rest := next.where(func(id int) bool { return !s.wrong[id] })
			if s.measure(rest); s.isValid(rest) {
				kept = rest
			}
		}
	}
	s.offer(s.descend(kept, kept))
	s.finish()
}

// greedy tries one suggestion at a time, and keeps each that makes the set faster.
func (s *search) greedy() { s.walkInwards(func(due []int) { s.addEach(due[:1]) }) }

// hotspotGuided tries the outermost hot loops together, and each alone only if that fails.
// It goes on inside those that gain too little, and to their alternatives.
func (s *search) hotspotGuided() {
	s.walkInwards(func(due []int) {
		if heavy := Set(due).where(func(id int) bool { return !s.isLight(id) }); len(heavy) > 0 {
			due = heavy
		}
		if !s.addTogether(due) {
			// An alternative waits until it is known whether the first form leaves room.
			due = s.compatible(Set(due).where(s.isDue))
			s.addEach(due[:min(len(due), batchSize)])
		}
	})
}

func (s *search) walkInwards(try func(due []int)) {
	for !s.stopped() {
		due := s.pick(s.isDue)
		if len(due) > 0 && len(s.outers[due[0]]) > 0 {
			// Outer loops that lost may gain together, and spare us their inner ones.
			if s.addPartners(); !s.isDue(due[0]) {
				continue
			}
			due = s.pick(s.isDue)
		}
		if len(due) == 0 {
			break
		}
		try(due)
	}
	s.finish()
}

// A parallel loop that saves less than poorGain of what it could has the loops inside it tried.
const poorGain = 0.6

// isDue reports whether a suggestion is worth a trial now: it is hot and untried, what it would replace
// leaves room, and each loop around it was tried and is not selected, or disappoints.
func (s *search) isDue(id int) bool {
	if _, tried := s.additions[id]; tried || s.wrong[id] || s.best.has(id) || !s.isHot(id) {
		return false
	}
	if replaced := s.best.where(func(member int) bool { return s.clash(member, id) }); len(replaced) > 0 && !s.leavesRoom(id, replaced) {
		return false
	}
	for _, outer := range s.outers[id] {
		if !s.best.has(outer) {
			if s.isDue(outer) {
				return false
			}
			continue
		}
		isNextLevel := !slices.ContainsFunc(s.outers[id], func(middle int) bool {
			return s.inside(middle, outer) && !s.wrong[middle] && (!s.inTrial[middle] || s.additions[middle].valid)
		})
		disappoints := s.saved[outer] < poorGain*s.ideal(outer)
		if s.byID[outer].Share == 0 {
			disappoints = s.time(s.best) > unexplained
		}
		if !isNextLevel || !disappoints {
			return false
		}
	}
	return true
}

// coordinateDescent starts from all outermost hotspots, and toggles suggestions
// until a pass brings no gain.
func (s *search) coordinateDescent() {
	start := s.with(nil, s.compatible(s.pick(func(id int) bool {
		hotness := s.byID[id].Hotness
		return s.isHot(id) && (hotness == "YES" || hotness == "")
	}))...)
	if s.offer(start) || !s.isValid(start) {
		start = s.best
	}
	for !s.stopped() {
		before := s.best
		end := s.descend(start, s.pick(s.isHot))
		// Toggles go by scores alone, so the end of a descent can still fail a check.
		if !s.offer(end) && !s.isValid(end) {
			start = s.best
			continue
		}
		s.addPartners()
		if slices.Equal(s.best, end) || slices.Equal(s.best, before) && slices.Equal(start, before) {
			break
		}
		start = s.best
	}
	s.finish()
}

// descend toggles ids in set for as long as that lowers its score. A pass measures
// all toggles as one batch, and then tries all the good ones at once.
func (s *search) descend(set Set, ids []int) Set {
	for !s.stopped() {
		usable := Set(ids).where(func(id int) bool { return !s.wrong[id] })
		toggle := func(from Set, id int) Set {
			if set.has(id) {
				return from.without(id)
			}
			return s.with(from, id)
		}
		var neighbours []Set
		for _, id := range usable {
			neighbours = append(neighbours, toggle(set, id))
		}
		s.measure(neighbours...)
		s.measureAdditions(set, usable.without(set...))
		neighbours = s.byTime(neighbours)
		if len(neighbours) == 0 || !s.looksFaster(neighbours[0], set) {
			break
		}
		all := set
		for _, id := range slices.Backward(s.byGain(usable)) {
			if s.looksFaster(toggle(set, id), set) {
				all = toggle(all, id)
			}
		}
		s.measure(all)
		set = s.byTime([]Set{neighbours[0], all})[0]
	}
	return set
}

const (
	children         = 4 // in a generation
	survivors        = 4
	idleGenerations  = 3
	breedingAttempts = 50
)

// evolutionary starts from the single suggestions and breeds from the fastest sets,
// until three generations bring nothing. Its seed is fixed, so a repeated search
// asks for the same trials.
func (s *search) evolutionary() {
	var population []Set
	for batch := range slices.Chunk(s.pick(s.isHot), batchSize) {
		singles := s.measureAdditions(nil, batch)
		s.offerBest(singles...)
		population = append(population, singles...)
	}
	gaining := s.byGain(s.pick(func(id int) bool { return s.additions[id].gain > minGain && !s.wrong[id] }))
	s.offer(s.with(nil, s.compatible(gaining)...))
	for _, id := range gaining { // These are left if two of them do not go together.
		if !s.wrong[id] && !s.clashesWith(s.best, id) {
			s.offer(s.with(s.best, id))
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for idle := 0; idle < idleGenerations && !s.stopped(); idle++ {
		population = slices.DeleteFunc(s.byTime(append(population, s.best)), func(set Set) bool { return !s.isValid(set) })
		population = slices.CompactFunc(population, slices.Equal)
		population = population[:min(len(population), survivors)]
		brood := s.breed(random, population)
		if s.offerBest(brood...) {
			idle = -1
		}
		population = append(population, brood...)
	}
	s.finish()
}

// breed returns sets that were not measured yet: crossovers of two parents, and
// mutations of one, with a bias to the fastest parent and the best single loops.
func (s *search) breed(random *rand.Rand, parents []Set) []Set {
	genes := s.byGain(s.pick(s.mayGain))
	if len(genes) < 2 {
		return nil
	}
	early := func(n int) int { return min(random.IntN(n), random.IntN(n)) }
	var brood []Set
	for range breedingAttempts {
		child := parents[early(len(parents))]
		switch gene := genes[early(len(genes))]; {
		case random.IntN(3) == 0:
			mate := parents[random.IntN(len(parents))]
			child = s.with(child, mate.where(func(int) bool { return random.IntN(4) > 0 })...)
		case child.has(gene):
			child = child.without(gene)
		default:
			child = s.with(child, gene)
		}
		if !s.isMeasured(child) && !slices.ContainsFunc(brood, func(b Set) bool { return slices.Equal(b, child) }) {
			if brood = append(brood, child); len(brood) == children {
				break
			}
		}
	}
	return brood
}
