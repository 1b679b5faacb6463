package trial

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// machine gives a run's time from its time on the quiet machine, and the moment when it starts.
type machine func(random *rand.Rand, seconds, now float64, isBaseline bool) float64

// jitter only adds time, and now and then a great deal.
func jitter(noise float64) machine {
	return func(random *rand.Rand, seconds, _ float64, _ bool) float64 {
		if random.IntN(20) == 0 {
			seconds *= 1 + 10*noise
		}
		return seconds * (1 + math.Abs(random.NormFloat64())*noise)
	}
}

// selectionRate is how often a version with a true time ratio gets ahead in a search and is then shown
// to be faster, and how many pairs of fresh runs that takes on average.
func selectionRate(ratio float64, run machine) (rate, pairs float64) {
	const searches, seconds = 2000, 0.5
	random := rand.New(rand.NewPCG(7, 11))
	for range searches {
		now, shortest := 100*random.Float64(), [2]float64{math.Inf(1), math.Inf(1)}
		timeUntil := func(enough func(series) bool) (s series) {
			for !enough(s) {
				var took [2]float64
				for _, i := range random.Perm(2) {
					took[i] = run(random, seconds*[2]float64{ratio, 1}[i], now, i == 1)
					s.OtherDelayed = s.OtherDelayed || i == 1 && took[i] > 1.5*seconds
					now, s.Elapsed, shortest[i] = now+took[i], s.Elapsed+took[i], min(shortest[i], took[i])
				}
				s.Times, s.Others, s.Best = append(s.Times, took[0]), append(s.Others, took[1]), shortest[1]/shortest[0]
			}
			return s
		}
		if ahead, _ := timeUntil(func(s series) bool { _, decided := s.ahead(); return decided }).ahead(); ahead {
			fresh := timeUntil(series.settled).speed()
			if pairs += float64(fresh.Pairs) / searches; fresh.Faster {
				rate += 1.0 / searches
			}
		}
	}
	return rate, pairs
}

func TestNoiseIsNotTakenForAGain(t *testing.T) {
	for _, noise := range []float64{0.005, 0.05, 0.3, 1} {
		if rate, _ := selectionRate(1, jitter(noise)); rate > 0.005 {
			t.Errorf("at noise %g a change that does nothing is selected in %.1f%% of searches", noise, rate*100)
		}
	}
}

func TestALoadThatComesAndGoesSelectsNothingSlower(t *testing.T) {
	for _, period := range []float64{1, 1.6, 2.1, 5, 20} {
		rate, _ := selectionRate(1.05, func(random *rand.Rand, seconds, now float64, _ bool) float64 {
			return jitter(0.01)(random, seconds*(1+math.Floor(2*math.Mod(now, period)/period)), now, false)
		})
		if rate > 0.002 {
			t.Errorf("with a period of %g s a slower version is selected in %.1f%% of searches", period, rate*100)
		}
	}
}

func TestABaselineThatWasOnceAsQuickIsNotBeaten(t *testing.T) {
	slowed := series{Times: []float64{1, 1, 1}, Others: []float64{2, 2, 2}, Best: 0.95}
	if speed := slowed.speed(); speed.Faster || !speed.Unclear() || slowed.settled() {
		t.Errorf("got %+v", speed)
	}
}

func TestRealGainsAreTakenInFewRuns(t *testing.T) {
	for _, test := range []struct{ ratio, noise, want, pairs float64 }{{0.55, 0.02, 0.99, 3.5}, {0.55, 0.1, 0.98, 6}, {0.75, 0.03, 0.98, 8}, {0.85, 0.1, 0.8, 16}, {0.94, 0.005, 0.95, 8}} {
		if rate, pairs := selectionRate(test.ratio, jitter(test.noise)); rate < test.want || pairs > test.pairs {
			t.Errorf("ratio %g at noise %g is selected in %.1f%% of searches, after %.1f pairs", test.ratio, test.noise, rate*100, pairs)
		}
	}
}

func TestTheIntervalHoldsTheTrueSpeedup(t *testing.T) {
	const speedup, tries = 1.4, 2000
	random, missed := rand.New(rand.NewPCG(3, 5)), 0
	for i := range tries {
		var s series
		for range fewestPairs + i%20 {
			s.Times, s.Others = append(s.Times, math.Exp(0.05*random.NormFloat64())), append(s.Others, speedup*math.Exp(0.05*random.NormFloat64()))
		}
		if speed := s.speed(); speed.Lower > speedup || speed.Upper < speedup {
			missed++
		}
	}
	if missed < tries/500 || missed > tries/60 {
		t.Errorf("a 99%% interval missed %d times in %d", missed, tries)
	}
}

func TestPrintedTimeIsTheLastMatchAndIsBlanked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stdout")
	if err := os.WriteFile(path, []byte("took 12.5 s\nsum 42\ntook 0.25 s\ntook . s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	seconds, err := takePrintedTime(path, regexp.MustCompile(`took ([0-9.]+) s`))
	text, _ := os.ReadFile(path)
	if want := "took _ s\nsum 42\ntook _ s\ntook . s\n"; err != nil || seconds != 0.25 || string(text) != want {
		t.Errorf("got %g, %q, %v", seconds, text, err)
	}
}

func TestOnlyLoopsWithoutAScheduleAreVaried(t *testing.T) {
	for pragma, want := range map[string]string{
		"  #pragma omp parallel for // why\r\n":            "  #pragma omp parallel for schedule(runtime) // why\r\n",
		"# pragma omp for simd nowait\n":                   "",
		"#pragma omp parallel for \\\n  schedule(dynamic)": "",
		"#pragma omp parallel\n":                           "",
		"// #pragma omp parallel for\n":                    "",
	} {
		if want == "" {
			want = pragma
		}
		varied := (&Engine{}).varySchedules(Version{Files: project.Contents{"a.c": []byte(pragma)}})
		if got := string(varied.Files["a.c"]); got != want {
			t.Errorf("%q became %q, want %q", pragma, got, want)
		}
	}
}

func TestOnlyAVersionThatMayBeTheBestGetsMoreRuns(t *testing.T) {
	for _, c := range []struct {
		name       string
		best       float64
		times      []float64
		busy, stop bool
	}{
		{"far behind the baseline", 1, []float64{1.6}, false, true},
		{"far behind it on a busy machine", 1, []float64{1.6}, true, false},
		{"ahead of the baseline", 1, []float64{0.9, 0.9}, false, false},
		{"far behind the best", 0.5, []float64{0.9}, false, true},
		{"a little behind the best, once", 0.5, []float64{0.52}, false, false},
		{"behind the best, twice", 0.5, []float64{0.52, 0.6}, false, true},
		{"ahead of the best in one run of two", 0.5, []float64{0.45, 0.6}, false, false},
	} {
		if stop := (series{Times: c.times, Others: []float64{1, 1}[:len(c.times)], Delayed: c.busy}).ranked(c.best); stop != c.stop {
			t.Errorf("%s: stop = %v, want %v", c.name, stop, c.stop)
		}
	}
}

func TestASlowBaselineDoesNotSpareAComparison(t *testing.T) {
	steady := func(seconds, baseline float64) *Trial {
		return &Trial{Times: []float64{seconds, seconds, seconds}, Baseline: []float64{baseline, baseline, baseline}}
	}
	if !farAhead(steady(0.10, 0.2), steady(0.15, 0.2)) {
		t.Error("a version that takes a third less time must need no direct comparison")
	}
	if farAhead(steady(0.18, 0.3), steady(0.15, 0.2)) {
		t.Error("a slower version won because its baseline was slow")
	}
	if farAhead(steady(0.10, 0.1), steady(0.15, 0.2)) {
		t.Error("a version won because its node was fast")
	}
}
