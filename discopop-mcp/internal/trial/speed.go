package trial

import (
	"math"
	"slices"
)

const (
	// A gain counts only beyond this margin: code layout alone moves times by a percent or two.
	margin = 0.02
	// No run repeats better than this, though a few may happen to.
	leastNoise = 0.01
	// A version that is at most this much faster is simply not faster.
	negligible = 1.05
	// A speedup that is sure to exceed this survives a change in the machine's state.
	robust = 1.25
	// A smaller one must hold for steadySeconds. A virtual machine's cores move between
	// caches every few seconds, and other programs come and go.
	steadySeconds = 6
	// A close case is timed for up to patienceSeconds, within the limits on pairs of runs.
	patienceSeconds                                = 30
	fewestPairs, usualPairs, closePairs, mostPairs = 3, 5, 8, 30
	// Which of two right versions is the faster matters less, and gets fewer runs.
	rankingSeconds, mostRankingPairs = 10, 9
)

// series is the seconds of a version's runs and of another's, taken in pairs.
type series struct {
	Times  []float64 `json:"times"`
	Others []float64 `json:"others"`
	// Elapsed is the real time that they took.
	Elapsed float64 `json:"elapsed"`
	// Delayed says that other programs may have slowed some run of the version, and OtherDelayed one of the other's.
	Delayed      bool `json:"delayed"`
	OtherDelayed bool `json:"other_delayed"`
	// Best is the other's shortest run over the version's, of all that the engine has made. It is zero if unknown.
	Best float64 `json:"best"`

	bound bool // see [Engine.Binds]
}

func (s *series) add(run, other timedRun) {
	s.Times, s.Others = append(slices.Clip(s.Times), run.seconds), append(slices.Clip(s.Others), other.seconds)
	s.Delayed, s.OtherDelayed = s.Delayed || run.delayed, s.OtherDelayed || other.delayed
}

// ratio returns the mean of the pairs' speedups and its standard error, as logarithms.
func (s series) ratio() (mean, standardError float64) {
	n := float64(len(s.Times))
	for i := range s.Times {
		mean += math.Log(s.Others[i]/s.Times[i]) / n
	}
	squares := 0.0
	for i := range s.Times {
		squares += math.Pow(math.Log(s.Others[i]/s.Times[i])-mean, 2)
	}
	return mean, max(math.Sqrt(squares/max(n-1, 1)), leastNoise) / math.Sqrt(n)
}

// student is the t distribution's factor for a 99% interval from n samples. The level is
// that high because the interval is looked at after every pair.
func student(n int) float64 {
	if few := []float64{100, 100, 63.7, 9.93, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36}; n < len(few) {
		return few[n]
	}
	return 2.576 + 6.1/float64(n-1)
}

// Speed compares a version's times with the baseline's, in seconds.
type Speed struct {
	Runtime, Baseline float64 // medians
	// Low and High are the least and the greatest speedup of one pair of runs.
	Low, High float64
	// Lower and Upper are the ends of the speedup's 99% confidence interval.
	Lower, Upper float64
	Pairs        int
	// Faster says that the whole interval is a gain.
	Faster bool
	// Scaling is the version's time at 1, 2, 4 and so on up to all threads.
	Scaling []ThreadTime
	// Warnings name the thread counts that Scaling lacks, because the baseline goes wrong at them.
	Warnings []string
}

// ThreadTime is a time at one thread count.
type ThreadTime struct {
	Threads int
	Seconds float64
}

// Speedup is the ratio of the medians.
func (s Speed) Speedup() float64 { return s.Baseline / s.Runtime }

// Unclear reports that the runs could not tell whether there is a gain.
func (s Speed) Unclear() bool { return !s.Faster && s.Upper > negligible }

func (s series) speed() Speed {
	ratios := make([]float64, len(s.Times))
	for i := range s.Times {
		ratios[i] = s.Others[i] / s.Times[i]
	}
	speed := Speed{Runtime: median(s.Times), Baseline: median(s.Others), Low: slices.Min(ratios), High: slices.Max(ratios), Pairs: len(ratios)}
	mean, standardError := s.ratio()
	width := student(speed.Pairs) * standardError
	speed.Lower, speed.Upper = min(math.Exp(mean-width), speed.Speedup()), max(math.Exp(mean+width), speed.Speedup())
	// Noise only adds time. A baseline that was ever as quick as the version has only been slowed in these runs.
	if s.Best > 0 {
		speed.Lower = min(speed.Lower, s.Best)
	}
	speed.Faster = speed.Lower > 1+margin
	return speed
}

// settled reports whether there are enough runs for the figures that an answer gives.
func (s series) settled() bool {
	n := len(s.Times)
	if n < fewestPairs || s.OtherDelayed && n < closePairs && s.Elapsed < patienceSeconds { // A few runs can all be unlucky alike.
		return false
	}
	switch speed := s.speed(); {
	case speed.Lower > robust, speed.Upper < 1 && !s.Delayed, n >= mostPairs, n >= closePairs && s.Elapsed > patienceSeconds:
		return true
	case n < usualPairs:
		return false
	case speed.Faster:
		return s.Elapsed > steadySeconds
	default:
		return !speed.Unclear() || s.futile()
	}
}

// futile reports that all the runs that are left would not show a gain, even if it is somewhat greater than it looks.
func (s series) futile() bool {
	n := float64(len(s.Times))
	last := min(max(n*patienceSeconds/s.Elapsed, closePairs), mostPairs)
	mean, standardError := s.ratio()
	return mean+1.5*standardError-student(int(last))*standardError*math.Sqrt(n/last) < margin
}

// ahead reports whether the version is probably the faster, and whether that needs no more runs. A search
// that asked for proof here would drop every moderate gain; the proof comes once, for the set that it selects.
func (s series) ahead() (ahead, decided bool) {
	n := len(s.Times)
	if n < 2 {
		return false, false
	}
	mean, standardError := s.ratio()
	// A stray run moves the mean, so the shortest runs must agree with it.
	gain := math.Log(slices.Min(s.Others) / slices.Min(s.Times))
	ahead = gain > margin && (mean > margin || median(s.Others) > median(s.Times)*(1+margin))
	sure := math.Abs(mean-margin) > student(n)/10*standardError+2*standardError && ahead == (mean > margin)
	return ahead, sure || n >= mostRankingPairs || n >= fewestPairs && s.Elapsed > rankingSeconds
}

// ranked reports whether a new version has had enough runs to be compared with the best so
// far, whose time is that fraction of the baseline's. Only one that may be the new best gets three.
func (s series) ranked(best float64) bool {
	const farBehind, alike, costly = 1.15, 1.05, 1.0
	n := len(s.Times)
	if n == 0 {
		return false
	}
	ratio := slices.Min(s.Times) / slices.Min(s.Others)
	switch {
	case n == 1 && s.Delayed:
		return ratio > 2*max(1, best)
	case n == 1:
		return ratio > farBehind*best || ratio > best && s.Times[0] > costly
	case n == 2:
		return ratio > best && !s.Delayed || s.Times[0] > costly && slices.Max(s.Times) < alike*slices.Min(s.Times)
	}
	return true
}

func median(times []float64) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// farAhead spares two versions a direct comparison when their own trials leave no doubt. The
// seconds must agree with the fractions of the baseline's, which a slow spell of the baseline can skew.
func farAhead(a, b *Trial) bool {
	const clearGain = 0.10
	ahead := slices.Max(a.Times) < slices.Min(b.Times)*(1-clearGain) && a.Ratio() < b.Ratio()*(1-clearGain)
	return ahead && len(a.Times) > 1 && len(b.Times) > 1
}
