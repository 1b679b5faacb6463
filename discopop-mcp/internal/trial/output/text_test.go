package output

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRightVersionsPass(t *testing.T) {
	epoch := noon.Unix()
	table := strings.Repeat("0.25 0.75 1.50 2.25\n", 30)
	for name, s := range map[string]scene{
		"rounding":              {first: "-2.863319731645753e+03\n", got: "-2.863319731646374e+03\n"},
		"last digit":            {first: "x 0.123456 2.67\n", got: "x 0.123457 2.68\n"},
		"carry":                 {first: "9.9999\n", got: "10.0000\n"},
		"tie in a table":        {first: table + "0.12\n", got: table + "0.13\n"},
		"%g without a point":    {first: "2 999999 100000\n", got: "2.00001 1e+06 99999.9\n"},
		"%.17g without a point": {first: "sum=2\n", got: "sum=1.9999999999999998\n"},
		"negative zero":         {first: " 0.000 0 nan\n", got: "-0.000 -0 -nan\n"},
		"hex float":             {first: "0x1.921fb54442d18p+1\n", got: "0x1.921fb54442d1ap+1\n"},
		"noisy OpenMP baseline": {first: "sum 5000.12345\n", second: "sum 5000.12388\n", got: "sum 5000.12511\n"},

		"timing":            {first: "Time in seconds = 0.25\n", second: "Time in seconds = 0.26\n", got: "Time in seconds = 0.13\n"},
		"bare timing":       {first: "0.251022\n", second: "0.251040\n", got: "0.130977\n"},
		"equal timing":      {first: "Time: 0.25 s\n", got: "Time: 0.13 s\n"},
		"equal bare timing": {first: "0.251\n", fast: "3.791\n", got: "0.131\n"},
		"coarse ticks":      {first: "took 0.250000 sec\n", got: "took 0.520000 sec\n"},
		"equal millis":      {first: "sum=7 elapsed_ms=251\n", got: "sum=7 elapsed_ms=133\n"},
		"glued unit":        {first: "solve 251ms ok\n", got: "solve 98ms ok\n"},
		"whole seconds":     {first: "elapsed 0 seconds\n", got: "elapsed 1 seconds\n"},
		"short phase":       {first: "initTime 0.00\n", fast: "initTime 1.29\n", got: "initTime 0.01\n"},
		"long label":        {first: "Time for 1000 steps: 0.25\n", fast: "Time for 1000 steps: 3.79\n", got: "Time for 1000 steps: 0.13\n"},
		"padding":           {first: "|   251 ms | 7 |\n", got: "|    99 ms | 7 |\n"},
		"other unit":        {first: "took 0.25 s\n", got: "took 130 ms\n"},
		"thousands":         {first: "took 251,022 us\n", second: "took 253,100 us\n", got: "took 980 us\n"},
		"column":            {first: "n time(s) sum\n9 0.05 1.5\n", fast: "n time(s) sum\n9 1.79 1.5\n", got: "n time(s) sum\n9 0.03 1.5\n"},
		"line above":        {first: "Elapsed:\n0.05\n", fast: "Elapsed:\n1.79\n", got: "Elapsed:\n0.03\n"},
		"colour":            {first: "\x1b[1;32mtime\x1b[0m 0.25\n", got: "\x1b[1;32mtime\x1b[0m 0.13\n"},
		"share of the time": {first: "solve 0.25 s (100.0%)\n", fast: "solve 3.79 s ( 58.1%)\n", got: "solve 0.13 s ( 98.7%)\n"},
		"timer table":       {first: "conj 0.2510 (97.61%)\n", second: "conj 0.2530 (97.62%)\n", fast: "conj 3.7900 (61.20%)\n", got: "conj 0.1200 (91.02%)\n"},
		"bash time":         {first: "real\t0m0.251s\nsys\t0m0.000s\n", second: "real\t0m0.258s\nsys\t0m0.000s\n", got: "real\t0m0.133s\nsys\t0m0.012s\n"},
		"GNU time": {
			first: "0.25user 0.00system 0:00.25elapsed 99%CPU (0avgtext+0avgdata 1500maxresident)k\n",
			fast:  "3.64user 1.29system 0:03.79elapsed 130%CPU (0avgtext+0avgdata 1500maxresident)k\n",
			got:   "0.26user 0.01system 0:00.13elapsed 195%CPU (0avgtext+0avgdata 3900maxresident)k\n",
		},
		"unlabelled, shown by the fast clock": {first: "solve 0.05\n", fast: "solve 0.51\n", got: "solve 0.03\n"},
		"rate":                                {first: "Mop/s total = 30.62\n", second: "Mop/s total = 30.41\n", got: "Mop/s total = 59.93\n"},
		"equal rate":                          {first: "1.52 GFLOPS, 31 MB/s, 12 cells per second\n", got: "2.91 GFLOPS, 60 MB/s, 23 cells per second\n"},
		"grouped rate":                        {first: "Lookups/s: 1,002,510\n", second: "Lookups/s: 998,100\n", got: "Lookups/s: 1,950,700\n"},
		"rate of no time":                     {first: "Samples/s: 0\n", fast: "Samples/s: 7\n", got: "Samples/s: 10,000\n"},
		"garbage rate":                        {first: "tok/s: -nan\n", fast: "tok/s: 0.000000\n", got: "tok/s: inf\n"},
		"table of timers": {
			first: "halo 61 0.0000 0.0004 0.02\n", fast: "halo 61 0.4100 25.0100 12.50\n", got: "halo 61 0.0001 0.0031 0.31\n",
		},
		"share of each thread":  {first: "rows each 600\n", second: "rows each 200\n", fast: "rows each 600\n", got: "rows each 150\n"},
		"memory from getrusage": {first: "peak memory 12 MB\n", fast: "peak memory 121 MB\n", got: "peak memory 14 MB\n"},
		"memory from /proc":     {first: "VmHWM: 1500 kB\n", fast: "VmHWM: 1500 kB\n", got: "VmHWM: 3900 kB\n"},
		"infinite rate":         {first: "MB/s 300.1\n", second: "MB/s 340.7\n", got: "MB/s inf\n"},
		"speedup":               {first: "speedup 1.00x\n", fast: "speedup 0.87x\n", got: "speedup 1.93x\n"},

		"thread count":     {first: "Total threads = 1\n", second: "Total threads = 3\n", got: "Total threads = 4\n"},
		"bare threads":     {first: "p 1 sum 5\n", second: "p 3 sum 5\n", got: "p 4 sum 5\n"},
		"team of one":      {first: "using 1 thread\n", got: "using 4 threads\n"},
		"line each thread": {first: "thread 0 of 1\nsum 5\n", second: "thread 2 of 3\nthread 0 of 3\nthread 1 of 3\nsum 5\n", got: strings.Repeat("thread 1 of 4\n", 4) + "sum 5\n"},
		"progress":         {first: "10%\r90%\rsum 5\n", second: "10%\r50%\r90%\rsum 5\n", got: "70%\rsum 5\n"},
		"ctime":            {first: "Fri Mar  7 12:00:00 2031 n=5\n", got: "Fri Mar  7 12:00:02 2031 n=5\n"},
		"ISO date":         {first: "2031-03-07T12:00:00.123Z go\n", got: "2031-03-07T12:00:01.007Z go\n"},
		"compile time":     {first: "built Mar  7 2031 11:58:40\n", got: "built Mar  7 2031 11:59:55\n"},
		"Unix time":        {first: fmt.Sprintln(epoch), got: fmt.Sprintln(epoch + 1)},
		"workspace":        {first: "wrote /space/b/out\n", second: "wrote /space/d/out\n", got: "wrote /space/e/out\n"},
		"address and pid":  {first: "at 0x55d0c3a012a0 pid 71\n", second: "at 0x5612fe7742a0 pid 78\n", got: "at 0x7f0000000010 pid 190\n"},
	} {
		t.Run(name, func(t *testing.T) {
			ref, verdict := s.play(t)
			if !verdict.Same {
				t.Error(verdict.Difference)
			}
			if ref.Unrepeatable != "" {
				t.Error(ref.Unrepeatable)
			}
		})
	}
}

func TestWrongVersionsFail(t *testing.T) {
	table := strings.Repeat("0.25 0.75\n", 100)
	for name, s := range map[string]scene{
		"integer":                {first: "count 25413151\n", got: "count 25413152\n"},
		"integer beyond 2^53":    {first: "18446744073709551614\n", got: "18446744073709551615\n"},
		"seventh digit":          {first: "1.2345678901\n", got: "1.2345688901\n"},
		"two last digits":        {first: "3.14159\n", got: "3.14161\n"},
		"few digits":             {first: "0.5\n", got: "0.6\n"},
		"%g, few digits":         {first: "25\n", got: "25.1\n"},
		"whole table off by one": {first: table, got: strings.ReplaceAll(table, "0.25", "0.26")},
		"sign":                   {first: "1.5\n", got: "-1.5\n"},
		"nan":                    {first: "1.5\n", got: "nan\n"},
		"overflow":               {first: "1.5e+999\n", got: "2.5e+999\n"},
		"hash":                   {first: "1234567e12\n", got: "1234568e12\n"},
		"version":                {first: "10.200.300.1\n", got: "10.201.300.1\n"},
		"word":                   {first: "PASSED\n", got: "FAILED\n"},
		"order":                  {first: "a 1\nb 2\n", got: "b 2\na 1\n"},
		"picture":                {first: "  ## #\n", got: " ##  #\n"},
		"missing line":           {first: "1\n2\n", got: "1\n"},
		"extra line":             {first: "1\n", got: "1\n2\n"},
		"extra field":            {first: "1 2", got: "1 2 3"},
		"no output":              {first: "1\n", got: ""},
		"Latin-1":                {first: "gr\xf6\xdfe 1\n", got: "gr\xfc\xdfe 1\n"},
		"noisy baseline":         {first: "sum 5000.12345\n", second: "sum 5000.12388\n", got: "sum 5003.5\n"},

		"result before a timing":       {first: "sum=17 time=0.251\n", second: "sum=17 time=0.258\n", got: "sum=16 time=0.131\n"},
		"result after a timing":        {first: "time 0.251 s error 0.20\n", second: "time 0.258 s error 0.20\n", got: "time 0.131 s error 0.11\n"},
		"name, then a timing":          {first: "mean 0.25 time 0.251\n", second: "mean 0.25 time 0.258\n", got: "mean 0.13 time 0.131\n"},
		"bare, after a timing":         {first: "0.25 s 0.20\n", got: "0.13 s 0.11\n"},
		"CSV":                          {first: "100,251,300\n", second: "100,258,300\n", got: "100,131,301\n"},
		"accuracy after timing":        {first: "0.25 s, accuracy 97.5%\n", got: "0.13 s, accuracy 93.5%\n"},
		"percent column":               {first: "0.25 s 97.5%\n", got: "0.13 s 93.5%\n"},
		"steps in a time label":        {first: "Time for 250 steps: 0.25\n", got: "Time for 130 steps: 0.13\n"},
		"long time":                    {first: "total time = 48213\n", got: "total time = 24100\n"},
		"long time in seconds":         {first: "time: 12.5 s\n", got: "time: 6.5 s\n"},
		"precise time":                 {first: "time = 0.251234\n", got: "time = 0.131234\n"},
		"simulated time":               {first: "simulated time 0.25 s\n", fast: "simulated time 0.25 s\n", got: "simulated time 0.13 s\n"},
		"time past the run":            {first: "time 0.25\n", got: "time 7.00\n"},
		"time, by the clock":           {first: "time 0.25 s\n", fast: "time 0.25 s\n", got: "time 0.13 s\n"},
		"bare, by the clock":           {first: "0.25\n", fast: "0.25\n", got: "0.13\n"},
		"bare result":                  {first: "0.251022\n", got: "0.130977\n"},
		"interest rate":                {first: "rate = 3.25\n", got: "rate = 6.10\n"},
		"velocity":                     {first: "v 12.5 m/s\n", got: "v 24.0 m/s\n"},
		"precise throughput":           {first: "throughput 12.3456 packets/s\n", got: "throughput 23.4567 packets/s\n"},
		"rate, by the clock":           {first: "12.5 Mb/s\n", fast: "12.5 Mb/s\n", got: "24.0 Mb/s\n"},
		"threads as a result":          {first: "threads: 42\n", got: "threads: 4\n"},
		"one thread as a result":       {first: "threads: 1\n", got: "threads: 5\n"},
		"equal to the threads":         {first: "errors 1\n", got: "errors 4\n"},
		"beside a thread count":        {first: "threads 1 best 1\n", second: "threads 3 best 1\n", got: "threads 4 best 4\n"},
		"before a thread count":        {first: "best 1 threads 1\n", second: "best 1 threads 3\n", got: "best 4 threads 4\n"},
		"another day":                  {first: "due 2031-04-01\n", got: "due 2031-04-02\n"},
		"another time of day":          {first: "arrives 17:45:10\n", got: "arrives 17:45:11\n"},
		"beside a date":                {first: "2031-03-07 12:00:00 n=5\n", got: "2031-03-07 12:00:01 n=6\n"},
		"among thread lines":           {first: "thread 0\nsum 5\n", second: "thread 0\nthread 1\nthread 2\nsum 5\n", got: "thread 0\nsum 6\n"},
		"new among thread lines":       {first: "thread 0\nsum 5\n", second: "thread 0\nthread 1\nthread 2\nsum 5\n", got: "thread 0\nmismatch\nsum 5\n"},
		"beside varying words":         {first: "tmp a-b sum 5\n", second: "tmp c sum 5\n", got: "tmp d-e-f sum 6\n"},
		"result that a deadline moves": {first: "best 42 gap 0.123456\n", fast: "best 170 gap 0.923456\n", got: "best 42 gap 0.523456\n"},
		"steps that a deadline cuts":   {first: "step 1\nstep 2\n", fast: "step 1\n", got: "step 1\nstep 3\n"},
		"count beside timers":          {first: "halo 61 0.0004\n", fast: "halo 61 25.0100\n", got: "halo 60 0.0031\n"},
		"simulated page faults":        {first: "page faults: 12\n", fast: "page faults: 12\n", got: "page faults: 13\n"},
		"sum of squares":               {first: "RSS = 1250\n", got: "RSS = 1300\n"},
		"solver with a deadline":       {first: "iterations 900\n", fast: "iterations 130\n", got: "iterations 450\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, verdict := s.play(t); verdict.Same {
				t.Errorf("accepted, ignoring %q", verdict.Ignored)
			}
		})
	}
}

func TestDifferenceSentences(t *testing.T) {
	for want, s := range map[string]scene{
		`stdout line 2 is "sum 16", but the baseline prints "sum 17".`:                                                            {first: "a\nsum 17\n", got: "a\nsum 16\n"},
		`stdout line 1 is "1.00010", but the baseline prints "1.00000" (a relative difference of 1.0e-04, beyond the tolerance).`: {first: "1.00000\n", got: "1.00010\n"},
		`stdout ends after line 1, where the baseline goes on with "b".`:                                                          {first: "a\nb\n", got: "a\n"},
		`stdout goes on at line 2 with "\xff", where the baseline's ends.`:                                                        {first: "a\n", got: "a\n\xff\n"},
		`stdout line 1 differs from the baseline's in its spacing or line end: "a".`:                                              {first: "a\n", got: "a"},
	} {
		if _, verdict := s.play(t); verdict.Difference != want {
			t.Errorf("got  %s\nwant %s", verdict.Difference, want)
		}
	}
}

func TestReportsWhatWasIgnored(t *testing.T) {
	ref, verdict := scene{
		first:  "threads 1\ninit 0.01 s\nsolve 0.251 s\nsolve 0.001 s\nsum 5\n",
		second: "threads 3\ninit 0.01 s\nsolve 0.258 s\nsolve 0.002 s\nsum 5\n",
		got:    "threads 4\ninit 0.02 s\nsolve 0.111 s\nsolve 0.002 s\nsum 5\n",
	}.play(t)
	want := []string{`thread count: stdout line 1, "threads 1"`, `timing: stdout line 3, "solve 0.251 s", and 1 more`}
	if diff := cmp.Diff(want, ref.Ignored); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(Verdict{Same: true, Ignored: []string{`timing: stdout line 2, "init 0.02 s"`}}, verdict); diff != "" {
		t.Error(diff)
	}
}

func TestNothingToCompare(t *testing.T) {
	for _, c := range []struct {
		scene
		want bool
	}{
		{scene{first: ""}, true},
		{scene{first: "0.251022\n", second: "0.258100\n"}, true},
		{scene{first: "Running...\nsize: 100\nTime: 0.25 s\n-----\nDone.\n"}, true},
		{scene{first: "pi 2.9\n", second: "pi 3.4\n"}, true},
		{scene{first: "Time: 0.25 s\nPASSED\n"}, false},
		{scene{first: "0.251022 17\n", second: "0.258100 17\n"}, false},
		{scene{first: "time 0.25\n", fast: "time 0.25\n"}, false},
		{scene{first: "  ..-- .\n *  * \n"}, false},
		{scene{first: "131434424 steps\n"}, false},
		{scene{first: "\x00\x01"}, false},
	} {
		if got := c.reference(t, t.TempDir()).NothingToCompare; got != c.want {
			t.Errorf("%q: got %v, want %v", c.first, got, c.want)
		}
	}
}

func TestUnrepeatableProgramKeepsItsSteadyResults(t *testing.T) {
	s := scene{first: "hits 7841\ncells 12\n", second: "hits 7902\ncells 12\n", got: "hits 7777\ncells 12\n"}
	ref, verdict := s.play(t)
	if !strings.Contains(ref.Unrepeatable, `stdout line 1, "hits 7841"`) || !verdict.Same {
		t.Errorf("got %q and %+v", ref.Unrepeatable, verdict)
	}
	s.got = "hits 7777\ncells 11\n"
	if _, verdict := s.play(t); verdict.Same {
		t.Error("a steady result changed, and was accepted")
	}
}

func TestSeedFromTheClockIsNamed(t *testing.T) {
	_, verdict := scene{first: "hits 7841\n", fast: "hits 7902\n", got: "hits 7777\n"}.play(t)
	if !strings.Contains(verdict.Difference, "seed from time()") {
		t.Errorf("got %+v", verdict)
	}
}

func TestLongLinesStayAligned(t *testing.T) {
	want := strings.Repeat("9.99999 ", 200_000)
	got := strings.Repeat("10.00000 ", 200_000)
	if _, verdict := (scene{first: want + "7\n", got: got + "7\n"}).play(t); !verdict.Same {
		t.Error(verdict.Difference)
	}
	_, verdict := scene{first: want + "7\n", got: got + "8\n"}.play(t)
	if !strings.HasPrefix(verdict.Difference, `stdout line 1 is "...`) || len(verdict.Difference) > 250 {
		t.Errorf("got %+v", verdict)
	}
}
