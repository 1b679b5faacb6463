package output

import (
	"math"
	"strings"
	"testing"
)

func TestFloatsMayMoveAsFarAsRoundingMovesThem(t *testing.T) {
	const steps = "step 1 residual 0.5000000\nstep 2 residual 0.2500000\n"
	for name, c := range map[string]struct {
		scene
		same bool
	}{
		"float sum":                {scene{first: "499872.906250\n", up: "499990.125000\n", got: "499868.343750\n"}, true},
		"double with few digits":   {scene{first: "6913.52\n", up: "6913.53\n", got: "6910.07\n"}, false},
		"only the printing rounds": {scene{first: "6913.52\n", up: "6913.53\n", got: "6913.49\n"}, false},
		"count in a float":         {scene{first: "100000.000\n", up: "100000.000\n", got: "99990.000\n"}, false},
		"integer":                  {scene{first: "count 25413151\n", up: "count 25413159\n", got: "count 25413152\n"}, false},
		"double beside a float":    {scene{first: "a 1.500000 b 2.500000\n", up: "a 1.500300 b 2.500001\n", got: "a 1.500010 b 2.500100\n"}, false},
		"float residual":           {scene{first: "max error 1.19e-07\n", up: "max error 4.77e-07\n", got: "max error 3.58e-07\n"}, true},
		"residual that is no more": {scene{first: "max error 1.19e-07\n", up: "max error 4.77e-07\n", got: "max error 3.58e-05\n"}, false},
		"converged residual":       {scene{first: "7.9949e-21\n", up: "8.1210e-21\n", got: "2.2113e-20\n"}, true},
		"zero against noise":       {scene{first: "drift 0\n", up: "drift 4.4e-16\n", got: "drift -1.1e-16\n"}, true},
		"tiny quantity":            {scene{first: "mass 9.1e-31\n", up: "mass 9.2e-31\n", got: "mass 4.5e-31\n"}, false},
		"chaos":                    {scene{first: "x 12.34567\n", up: "x -3.81121\n", got: "x 12.40011\n"}, false},
		"still by chance":          {scene{first: "1.000000\n2.000000\n", up: "1.000020\n2.000000\n", got: "1.000000\n2.000010\n"}, true},
		"small among large":        {scene{first: "1.000000\n9000000.0\n", up: "1.000000\n9000009.0\n", got: "1.000500\n9000000.0\n"}, false},
		"beside a bare timing":     {scene{first: "0.251022\n1.500000\n", second: "0.258100\n1.500000\n", up: "0.301000\n1.500000\n", got: "0.131\n1.500100\n"}, false},
		"after more steps":         {scene{first: steps + "sum 1.500000\n", up: steps + steps + "sum 1.500020\n", got: steps + "sum 1.499990\n"}, true},
		"after fewer steps":        {scene{first: steps + steps + "sum 1.500000\n", up: steps + "sum 1.500020\n", got: steps + steps + "sum 1.499990\n"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			if _, verdict := c.play(t); verdict.Same != c.same {
				t.Errorf("got %+v", verdict)
			}
		})
	}
}

func TestRoundingIsAskedForOnlyWhenItCanMatter(t *testing.T) {
	for got, want := range map[string]bool{"1.50001 7 2e-13\n": false, "1.50011 7 2e-13\n": true, "1.50000 7 3e-13\n": true, "1.50000 7 9e-13\n": true, "2.50000 7 2e-13\n": false, "1.50000 8 2e-13\n": false} {
		if _, verdict := (scene{first: "1.50000 7 2e-13\n", got: got}).play(t); verdict.MayBeRounding != want {
			t.Errorf("%q: got %+v", got, verdict)
		}
	}
}

func TestUnmeasuredRoundingAllowsOnlyNoise(t *testing.T) {
	dir := t.TempDir()
	ref := scene{first: "2.6e-13 1.50000\n"}.reference(t, dir)
	if err := ref.LearnRounding(t.Context()); err != nil {
		t.Fatal(err)
	}
	for got, want := range map[string]bool{"9.1e-13 1.50000\n": true, "2.6e-13 1.50010\n": false} {
		if verdict := mustCompare(t, ref, stdoutRun(t, dir, got, 2, 100)); verdict.Same != want {
			t.Errorf("%q: got %+v", got, verdict)
		}
	}
}

func TestTheLargestAcceptedDifferenceIsReported(t *testing.T) {
	_, verdict := scene{
		first: "r 1.0e-15\ne 2.000000\nt 0.251\n", second: "r 1.0e-15\ne 2.000000\nt 0.258\n", up: "r 9.0e-15\ne 2.000100\nt 0.251\n", got: "r 3.0e-15\ne 2.000020\nt 0.252\n",
	}.play(t)
	if got := verdict.Largest; got.Where != "stdout line 2: 2.000020 for 2.000000" || math.Abs(got.Relative-1e-5) > 1e-9 {
		t.Errorf("got %+v", verdict)
	}
}

func TestARejectionSaysWhatRoundingDoes(t *testing.T) {
	for up, want := range map[string]string{"1.00001\n": "more than rounding explains", "1.20000\n": "raise relative_tolerance"} {
		if _, verdict := (scene{first: "1.00000\n", up: up, got: "1.00500\n"}).play(t); !strings.Contains(verdict.Difference, want) {
			t.Errorf("got %+v, want %q", verdict, want)
		}
	}
}

func TestWhatIsNoResultOnOneInputIsNoneOnAnother(t *testing.T) {
	long := &scene{first: "score 3,100,250 sum 9\n", second: "score 3,088,120 sum 9\n", fast: "score 210,007 sum 9\n"}
	for got, want := range map[string]bool{"score 10,000 sum 0\n": true, "score 0 sum 1\n": false} {
		tiny := scene{first: "score 0 sum 0\n", fast: "score 0 sum 0\n", got: got}
		if _, verdict := tiny.play(t); verdict.Same {
			t.Errorf("%q was accepted on its own", got)
		}
		tiny.other = long
		if _, verdict := tiny.play(t); verdict.Same != want {
			t.Errorf("%q: got %+v", got, verdict)
		}
	}
}

func TestAResultThatFollowsTheThreadCountIsComparedAtThatCount(t *testing.T) {
	dir := t.TempDir()
	ref := scene{first: "hits 785120\n", second: "hits 785644\n", fast: "hits 785120\n"}.reference(t, dir)
	for _, sameTeam := range []bool{false, true} {
		run := stdoutRun(t, dir, "hits 785001\n", 1, 100)
		if run.SameTeam = sameTeam; mustCompare(t, ref, run).Same == sameTeam || ref.NothingToCompare {
			t.Errorf("with the same team %v: the wrong verdict", sameTeam)
		}
	}
}
