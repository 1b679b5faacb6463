package output

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestExitCodesAndFiles(t *testing.T) {
	dir := t.TempDir()
	run := func(code int, nameAndContent ...string) Run {
		r := Run{ExitCode: code, Streams: map[string]string{}}
		for pair := range slices.Chunk(nameAndContent, 2) {
			r.Streams[pair[0]] = writeTemp(t, dir, pair[1])
		}
		return r
	}
	ref, err := NewReference(t.Context(), []Run{
		run(3, "out/a.txt", "1", "log-100.txt", "2"), run(3, "out/a.txt", "1", "log-107.txt", "2", "stderr", ""),
	}, Tolerance{}, nil)
	if err != nil || ref.Unrepeatable != "" {
		t.Fatal(ref, err)
	}
	for want, got := range map[string]Run{
		"": run(3, "out/a.txt", "1", "log-212.txt", "2"),
		"the exit code is 0, but the baseline's is 3.":                     run(0),
		`the baseline writes file "out/a.txt", and this version does not.`: run(3, "log-212.txt", "2"),
		`this version writes file "core", and the baseline does not.`:      run(3, "out/a.txt", "1", "log-1.txt", "2", "core", ""),
		`file "log-100.txt" line 1 is "4", but the baseline prints "2".`:   run(3, "out/a.txt", "1", "log-212.txt", "4"),
		`stderr goes on at line 1 with "oops", where the baseline's ends.`: run(3, "stderr", "oops"),
	} {
		if verdict := mustCompare(t, ref, got); verdict.Difference != want || verdict.Same != (want == "") {
			t.Errorf("got %+v, want %s", verdict, want)
		}
	}
}

func TestAFileNamedAfterTheMomentIsFoundUnderAnotherName(t *testing.T) {
	dir := t.TempDir()
	run := func(name, content string) Run {
		return Run{Start: noon, Streams: map[string]string{name + "-a": writeTemp(t, dir, "1\n"), name + "-b": writeTemp(t, dir, content)}}
	}
	for _, c := range []struct {
		plain, fast, got string
		same             bool
	}{{"at-120000", "at-120002", "at-120007", true}, {"2031-03-07-1200", "2031-03-07-1200", "2031-03-07-1201", true}, {"step-100", "step-100", "step-99", false}} {
		fast := run(c.fast, "2\n")
		fast.FastClock = true
		ref, err := NewReference(t.Context(), []Run{run(c.plain, "2\n"), run(c.plain, "2\n"), fast}, Tolerance{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if verdict := mustCompare(t, ref, run(c.got, "2\n")); verdict.Same != c.same || mustCompare(t, ref, run(c.got, "3\n")).Same {
			t.Errorf("%s: got %+v", c.got, verdict)
		}
	}
}

func TestErrorsAreNotVerdicts(t *testing.T) {
	dir := t.TempDir()
	run := stdoutRun(t, dir, "1\n", 1, 100)
	if _, err := NewReference(t.Context(), []Run{run}, Tolerance{}, nil); err == nil {
		t.Error("one run made a reference")
	}
	ref := scene{first: "1\n"}.reference(t, dir)
	if _, err := ref.Compare(t.Context(), Run{Streams: map[string]string{"stdout": dir + "/lost"}}); err == nil {
		t.Error("a lost file gave a verdict")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ref.Compare(ctx, run); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func dump[T any](n int, element func(i int) T) string {
	values := make([]T, n)
	for i := range values {
		values[i] = element(i)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return string(data)
}

func TestBinaryOutput(t *testing.T) {
	const n, spot = 70_000, 40_001 // several blocks
	bump := func(i int, by float64) float64 {
		if i == spot || i == spot+1 {
			return by
		}
		return 1
	}
	doubles := func(all, one float64) string {
		return dump(n, func(i int) float64 { return math.Sin(float64(i)) * all * bump(i, one) })
	}
	singles := func(all, one float64) string {
		return dump(n, func(i int) float32 { return float32((2 + math.Sin(float64(i))) * all * bump(i, one)) })
	}
	integers := func(one float64) string {
		return dump(n, func(i int) int64 { return int64(float64(i) * bump(i, one)) })
	}
	seconds := func(s float64) string { return dump(1, func(int) float64 { return s }) }
	stamp := func(later int64) string { return dump(1, func(int) int64 { return noon.Unix() + later }) }
	const header, ulp = "\x07\x00\x00\x00", 1 + 1e-15
	for name, c := range map[string]struct {
		scene
		same bool
	}{
		"doubles, rounded":        {scene{first: doubles(1, 1), got: doubles(ulp, 1)}, true},
		"doubles after a header":  {scene{first: header + doubles(1, 1), got: header + doubles(ulp, 1)}, true},
		"doubles after text":      {scene{first: "v1\n" + doubles(1, 1), got: "v1\n" + doubles(ulp, 1)}, true},
		"doubles, one wrong":      {scene{first: doubles(1, 1), got: doubles(ulp, 1.000001)}, false},
		"doubles, wrong header":   {scene{first: header + doubles(1, 1), got: "\x08\x00\x00\x00" + doubles(1, 1)}, false},
		"singles, rounded":        {scene{first: singles(1, 1), up: singles(1+1e-6, 1), got: singles(1-1e-6, 1)}, true},
		"singles, exact":          {scene{first: singles(1, 1), up: singles(1, 1), got: singles(1-1e-6, 1)}, false},
		"singles, one wrong":      {scene{first: singles(1, 1), up: singles(1+1e-6, 1), got: singles(1, 1.0001)}, false},
		"integers":                {scene{first: integers(1), up: integers(1.0001), got: integers(1.00003)}, false},
		"shorter":                 {scene{first: integers(1), got: integers(1)[:blockBytes]}, false},
		"longer":                  {scene{first: integers(1)[:blockBytes], got: integers(1)}, false},
		"stored timing":           {scene{first: seconds(0.251) + integers(1), second: seconds(0.258) + integers(1), got: seconds(0.11) + integers(1)}, true},
		"stored timing, wrong":    {scene{first: seconds(0.251) + integers(1), second: seconds(0.258) + integers(1), got: seconds(0.11) + integers(2)}, false},
		"stored date":             {scene{first: stamp(0) + integers(1), got: stamp(2) + integers(1)}, true},
		"image and timing":        {scene{first: integers(1) + "\n251 ms\n", second: integers(1) + "\n258 ms\n", got: integers(1) + "\n98 ms\n"}, true},
		"image and timing, wrong": {scene{first: integers(1) + "\n251 ms\n", second: integers(1) + "\n258 ms\n", got: integers(2) + "\n98 ms\n"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			if _, verdict := c.play(t); verdict.Same != c.same {
				t.Errorf("got %+v", verdict)
			}
		})
	}
}

func BenchmarkCompare(b *testing.B) {
	table := func(noise float64) string {
		var text strings.Builder
		for i := range 1_000_000 {
			fmt.Fprintf(&text, "%.15g%c", math.Sin(float64(i))*noise, " \n"[i%8/7])
		}
		return text.String()
	}
	want := table(1)
	for name, got := range map[string]string{"equal": want, "last line rounded": want[:len(want)-2] + "0\n", "all rounded": table(1 + 1e-13)} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			ref, run := scene{first: want}.reference(b, dir), stdoutRun(b, dir, got, 2, 100)
			b.SetBytes(int64(len(got)))
			b.ReportAllocs()
			for b.Loop() {
				if verdict := mustCompare(b, ref, run); !verdict.Same {
					b.Fatal(verdict.Difference)
				}
			}
		})
	}
}
