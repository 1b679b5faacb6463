package output

import (
	"cmp"
	"math"
	"slices"
)

const (
	// The fast clock must move a number by this factor to show that it is a timing or a rate. That is less
	// than the clock's own, since the other runs may have been slowed.
	clockFactor = 3
	// Results that spread less than smallSpread between the baseline's runs, as a
	// parallel sum does, are still compared, within spreadFactor times their spread.
	smallSpread, spreadFactor = 1e-3, 100
	// No clock shows less than a nanosecond, so a smaller number is rounding noise.
	shortestTime = 1e-9
)

// sample is one number of the output, as each of the baseline's runs printed it.
type sample struct {
	runs   []Run
	values []number // one for each run
	// agree says that the values are equal up to rounding.
	agree bool
	// fast is the value under the fast clock, if that is known, and moved says that it is another.
	fast  *number
	moved bool

	label        label
	besideTiming bool
	// known is what the same field measures on another input.
	known reason
}

func (s sample) all(holds func(Run, number) bool) bool {
	for i, run := range s.runs {
		if !holds(run, s.values[i]) {
			return false
		}
	}
	return true
}

func (s sample) bounds() (low, high float64) {
	byValue := func(a, b number) int { return cmp.Compare(a.value, b.value) }
	return slices.MinFunc(s.values, byValue).value, slices.MaxFunc(s.values, byValue).value
}

// why says what the baseline's runs show the number to be, or "" for a result.
func (s sample) why() reason {
	low, high := s.bounds()
	switch byClock := s.byClock(); {
	case !s.agree && s.all(isThreads):
		return threadCount
	case (!s.agree || s.moved) && s.all(isNow):
		return dateOrPath
	case s.known != "" && (s.moved || !s.agree || s.label.text != "" && (s.fast == nil || high == 0)):
		return s.known // On a tiny input a rate can be zero by any clock.
	case byClock != "" || s.agree:
		return byClock
	case s.label.measurement() != "":
		return s.label.measurement()
	case s.label.is(processName), s.label.is(usageName):
		return processFact
	case s.fast == nil && s.values[0].isFloat && s.coversRun():
		return timing
	case s.values[0].isFloat && high-low <= max(smallSpread*math.Abs(low), smallSpread*smallSpread):
		return ""
	case s.fast != nil && !s.moved, s.label.is(threadName):
		return threadCount
	}
	return unexplained
}

// followsThreads reports a result that depends on the thread count and on nothing else, as when
// each thread draws its own random numbers. It can be compared at the first run's count.
func (s sample) followsThreads() bool {
	first := s.values[0]
	return !s.agree && s.fast != nil && *s.fast == first && first.digits-first.zeros > 3 && !s.label.is(threadName) && s.label.measurement() == ""
}

// byClock tells what the fast clock makes of the number. It also moves results, as of a solver
// with a deadline, so a number on which the other runs agree must be one that they could have measured alike.
func (s sample) byClock() reason {
	if !s.moved {
		return ""
	}
	first := s.values[0]
	low, high := s.bounds()
	mayBeMeasured := !s.agree || first.isFloat && first.isCoarse() || s.coversRun()
	switch {
	case s.label.measurement() != "":
		return s.label.measurement()
	case s.label.is(usageName):
		return processFact
	case s.label.is(ratioName), s.besideTiming && s.label.text == "" && first.isFloat:
		return rate
	case mayBeMeasured && grows(low, high, s.fast.value):
		return timing
	case mayBeMeasured && s.fast.value < low && grows(s.fast.value, s.fast.value, high):
		return rate
	}
	return ""
}

// grows reports whether a number that was between low and high grew as a timing does.
func grows(low, high, to float64) bool {
	return low >= 0 && to > max(high, shortestTime) && to >= clockFactor*low
}

// guess explains why got may differ from a number on which the baseline's runs agree,
// or returns "". A label alone never suffices: the values must fit it.
func (s sample) guess(run Run, got number) reason {
	want, unit := s.values[0], cmp.Or(s.label.seconds, 1)
	fitsRun := func(run Run, n number) bool { return fits(run, n, unit) }
	switch {
	case s.all(isNow) && isNow(run, got):
		return dateOrPath
	case s.label.is(threadName) && !want.isFloat && want.value == 1 && (isThreads(run, got) || !run.SameTeam && got.value >= 1 && got.value <= float64(run.Threads)):
		return threadCount // Outside a parallel region the team has one thread.
	case s.label.is(memoryName):
		return processFact
	case s.fast != nil || !want.isCoarse():
		return ""
	case s.label.measurement() == timing && (!want.isFloat && s.label.seconds == 0 || !s.all(fitsRun) || !fitsRun(run, got)):
		return ""
	}
	return s.label.measurement()
}

// fits reports whether a timer could have shown n during the run, if it adds up the threads'
// CPU times. The step is for whole seconds, which can tick over in the shortest run.
func fits(run Run, n number, unit float64) bool {
	return n.value >= 0 && (n.value-n.step)*unit <= 1.05*run.Wall.Seconds()*float64(max(run.Threads, 1))
}

// coversRun reports a number that is about as long as its run, in seconds or milliseconds.
func (s sample) coversRun() bool {
	return slices.ContainsFunc([]float64{1, 1e-3}, func(unit float64) bool {
		return s.all(func(run Run, n number) bool {
			return fits(run, n, unit) && n.value*unit >= min(run.Wall, cmp.Or(run.CPU, run.Wall)).Seconds()/2
		})
	})
}

// isNow reports a Unix time, in any unit, that falls within the run.
func isNow(run Run, n number) bool {
	from, to := run.span()
	return slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(scale float64) bool {
		return n.value >= float64(from.Unix())*scale && n.value <= float64(to.Unix()+1)*scale
	})
}

func isThreads(run Run, n number) bool { return !n.isFloat && n.value == float64(run.Threads) }
