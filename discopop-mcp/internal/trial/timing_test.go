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

// selectionRate is how often a version with a true time ratio wins a search's duel and then the fresh runs.
func selectionRate(ratio, noise float64) float64 {
	const searches = 2000
	random := rand.New(rand.NewPCG(7, 11))
	// Noise only adds time, and now and then a great deal.
	run := func(seconds float64) float64 {
		if random.IntN(20) == 0 {
			seconds *= 1 + 10*noise
		}
		return seconds * (1 + math.Abs(random.NormFloat64())*noise)
	}
	wins := func(minPairs int) bool {
		var a, b []float64
		for judge(a, b, minPairs) == undecided {
			a, b = append(a, run(ratio)), append(b, run(1))
		}
		return judge(a, b, minPairs) == quicker
	}
	selected := 0
	for range searches {
		if wins(searchPairs) && wins(finalPairs) {
			selected++
		}
	}
	return float64(selected) / searches
}

func TestNoiseIsNotTakenForAGain(t *testing.T) {
	for _, noise := range []float64{0.005, 0.05, 0.3, 1} {
		if rate := selectionRate(1, noise); rate > 0.005 {
			t.Errorf("at noise %g a change that does nothing is selected in %.1f%% of searches", noise, rate*100)
		}
	}
}

func TestRealGainsAreTaken(t *testing.T) {
	for _, test := range []struct{ ratio, noise, want float64 }{{0.55, 0.1, 0.95}, {0.75, 0.03, 0.95}, {0.94, 0.005, 0.9}} {
		if rate := selectionRate(test.ratio, test.noise); rate < test.want {
			t.Errorf("ratio %g at noise %g is selected in only %.1f%% of searches", test.ratio, test.noise, rate*100)
		}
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
		"# pragma omp for simd nowait\n":                   "# pragma omp for simd schedule(runtime) nowait\n",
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

func TestMeasuringStopsEarlyOnlyForALoser(t *testing.T) {
	for _, c := range []struct {
		name  string
		best  float64
		times []float64
		stop  bool
	}{
		{"far behind the baseline", 1, []float64{1.6}, true},
		{"a little behind the baseline, once", 1, []float64{1.1}, false},
		{"level with the baseline, twice", 1, []float64{1.1, 0.99}, true},
		{"ahead of the baseline", 1, []float64{0.9, 0.9}, false},
		{"behind the baseline and far behind the best", 0.5, []float64{1.1}, true},
		{"a gain that may add to the best", 0.5, []float64{0.9}, false},
		{"behind the best, twice", 0.5, []float64{0.52, 0.6}, true},
		{"ahead of the best in one run of two", 0.5, []float64{0.45, 0.6}, false},
	} {
		if stop := enoughToRank(c.best)(c.times, []float64{1, 1}[:len(c.times)]); stop != c.stop {
			t.Errorf("%s: stop = %v, want %v", c.name, stop, c.stop)
		}
	}
}

func TestASlowBaselineDoesNotSpareADuel(t *testing.T) {
	steady := func(seconds, baseline float64) *Trial {
		return &Trial{Times: []float64{seconds, seconds, seconds}, Baseline: []float64{baseline, baseline, baseline}}
	}
	if !farAhead(steady(0.10, 0.2), steady(0.15, 0.2)) {
		t.Error("a version that takes a third less time must need no duel")
	}
	if farAhead(steady(0.18, 0.3), steady(0.15, 0.2)) {
		t.Error("a slower version won because its baseline was slow")
	}
	if farAhead(steady(0.10, 0.1), steady(0.15, 0.2)) {
		t.Error("a version won because its node was fast")
	}
}
