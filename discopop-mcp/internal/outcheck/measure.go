package outcheck

import (
	"math"
	"slices"
)

// sample is one number of the output, as each sequential run printed it.
type sample struct {
	runs   []Run
	values []number // one for each run
	label  label

	standsAlone bool // on its line
	// These are set for a percentage only.
	besideTiming, inBrackets bool
}

const (
	// A timer that covers this share of a run is taken to cover its main work.
	mainShare = 0.5
	// slack is how far a timer's share of the run, or a rate's gain, may stray.
	slack = 4
	// startUp is the time in seconds that a run may spend outside any timer.
	startUp = 0.02
	// Results that spread less than this between sequential runs are still
	// compared, within spreadFactor times their spread.
	smallSpread  = 1e-3
	spreadFactor = 100
)

func (s sample) all(holds func(Run, number) bool) bool {
	for i, run := range s.runs {
		if !holds(run, s.values[i]) {
			return false
		}
	}
	return true
}

// units lists the seconds that one printed unit may stand for.
func (s sample) units() []float64 {
	if unit := s.label.timeUnit(); unit > 0 {
		return []float64{unit}
	}
	return []float64{1, 1e-3, 1e-6, 1e-9}
}

// fits reports whether a timer could have shown n during the run. The added step
// is for whole seconds, which can tick over in the shortest run.
func fits(run Run, n number, unit float64) bool {
	return n.value >= 0 && (n.value-n.step)*unit <= run.longest()*1.05
}

// covers reports whether n is about as long as the run itself.
func covers(run Run, n number, unit float64) bool {
	return fits(run, n, unit) && n.step*unit <= run.wall()/2 && (n.value+n.step/2)*unit >= mainShare*run.busy()
}

func (s sample) coversRun() (unit float64, ok bool) {
	for _, unit := range s.units() {
		if s.all(func(run Run, n number) bool { return covers(run, n, unit) }) {
			return unit, true
		}
	}
	return 0, false
}

// isNow reports a Unix time, in any unit, that falls within the run.
func isNow(run Run, n number) bool {
	from, to := run.span()
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(scale float64) bool {
		return n.value >= float64(from.Unix())*scale && n.value <= float64(to.Unix()+1)*scale
	})
}

func isThreads(run Run, n number) bool { return !n.isFloat && n.value == float64(run.Threads) }

// spread is the distance between the least and the greatest value.
func (s sample) spread() float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, n := range s.values {
		low, high = min(low, n.value), max(high, n.value)
	}
	return high - low
}

// clockFactor is the fast-clock run's value over the first run's, or 1.
func (s sample) clockFactor() float64 {
	for i, run := range s.runs {
		if run.FastClock && s.values[i].value != s.values[0].value {
			return s.values[i].value / s.values[0].value
		}
	}
	return 1
}

// whyVaries explains a number that differs between the sequential runs. It
// returns "" for a result that merely carries more noise than the tolerance.
func (s sample) whyVaries() reason {
	unit, coversRun := s.coversRun()
	first, factor := s.values[0], s.clockFactor()
	fitsSeconds := s.all(func(run Run, n number) bool { return n.isFloat && fits(run, n, 1) })
	switch {
	case s.all(isThreads):
		return threadCount
	case s.all(isNow):
		return dateOrPath
	case s.onlyFastClockDiffers() && (!s.isCoarse() && first.digits > 5 || !first.isFloat && !coversRun && !s.label.isTime() && !s.label.isRate() && s.label.unit != "%"):
		return unexplained // such as the steps that a solver made before its deadline
	case s.label.isRate(), s.besideTiming:
		return rate
	case s.label.isTime(), coversRun && (s.label.isEmpty() || unit == 1 && first.isFloat):
		return timing
	case s.label.has(processWords):
		return processFact
	case s.label.has(threadWords) && !first.isFloat:
		return threadCount
	case first.isFloat && s.spread() <= smallSpread*math.Abs(first.value):
		return ""
	case factor > FastClockRate/slack && factor < FastClockRate*slack, math.IsInf(factor, 1) && fitsSeconds:
		return timing
	case factor > 1.0/(FastClockRate*slack) && factor < 1.0*slack/FastClockRate:
		return rate
	case !s.hasFastClock() && (coversRun || fitsSeconds && s.label.isEmpty()):
		return timing
	case slices.Contains(s.label.before, "rate"), slices.Contains(s.label.before, "speed"):
		return rate
	}
	return unexplained
}

func (s sample) onlyFastClockDiffers() bool {
	return s.all(func(run Run, n number) bool { return run.FastClock || n.value == s.values[0].value })
}

func (s sample) hasFastClock() bool {
	return slices.ContainsFunc(s.runs, func(run Run) bool { return run.FastClock })
}

// excuse explains why got may differ from a number on which the sequential runs
// agreed, or returns "". A label alone never suffices: the values must also
// behave as that kind of measurement does, in every run.
func (s sample) excuse(run Run, got number) reason {
	want := s.values[0]
	switch {
	case s.all(isNow) && isNow(run, got):
		return dateOrPath
	case s.label.has(threadWords) && !want.isFloat && want.value == 1 && isThreads(run, got):
		return threadCount // outside a parallel region the team has one thread
	case s.besideTiming && len(s.label.before) == 0 && s.inBrackets && got.value >= 0 && got.value <= 100:
		return rate // a timing's share of the total
	case s.label.unit == "%" && slices.Contains(s.label.after, "cpu") && got.value <= 100*float64(run.Threads+1):
		return rate
	case s.label.has(memoryWords) && !got.isFloat:
		return processFact
	case s.label.has(ratioWords) && s.isCoarse() && math.Abs(want.value-1) <= 0.25 && got.value > 0 && got.value <= 2*float64(run.Threads):
		return rate // a ratio of two timings, which a fast clock leaves as it is
	case s.label.has(modelWords), !s.isCoarse(), s.hasFastClock() && want.value != 0:
		return ""
	case s.label.isRate():
		if s.rateFollows(run, got) {
			return rate
		}
	case s.timingFollows(run, got):
		return timing
	}
	return ""
}

var (
	memoryWords = words(`rss maxrss maxresident vmpeak vmhwm vmrss vmsize pagefaults`)
	ratioWords  = words(`speedup`)
)

// isCoarse reports whether a measurement could have come out the same twice.
func (s sample) isCoarse() bool {
	n := s.values[0]
	return n.digits-n.zeros <= 3 || s.units()[0]*n.step*math.Pow10(n.zeros) >= 0.999e-3 && !s.label.isRate()
}

func (s sample) timingFollows(run Run, got number) bool {
	want := s.values[0]
	if !s.label.isTime() {
		unit, ok := s.coversRun()
		return ok && s.standsAlone && s.label.isEmpty() && want.isFloat && unit == 1 && covers(run, got, unit)
	}
	if !want.isFloat && s.label.countsSomething() {
		return false
	}
	// Without a unit, only seconds are likely enough, or milliseconds that match
	// the length of the run.
	unit := s.units()[0]
	if matching, ok := s.coversRun(); ok && matching >= 1e-3 {
		unit = matching
	}
	if !s.all(func(run Run, n number) bool { return fits(run, n, unit) }) || !fits(run, got, unit) {
		return false
	}
	share := min(1, (want.value-want.step)*unit/s.runs[0].busy())
	return share < mainShare || (got.value+got.step)*unit >= share*(run.busy()-startUp)/slack
}

// rateFollows reports whether a rate moved the way the run time did.
func (s sample) rateFollows(run Run, got number) bool {
	want := s.values[0]
	speedup := s.runs[0].wall() / run.wall()
	// A rate by CPU time can fall as far as the threads' total rises.
	least, most := min(1, s.runs[0].busy()/run.longest())/2, max(1, speedup)*slack
	return got.value+got.step >= want.value*least && got.value <= (want.value+want.step)*most
}

// mayBeMeasurement reports whether a steady number could be excused in some run,
// so that it does not count as something to compare.
func (s sample) mayBeMeasurement() bool {
	run := s.runs[0]
	run.Threads = 1
	return s.excuse(run, s.values[0]) != ""
}
