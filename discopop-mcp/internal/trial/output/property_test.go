package output

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// showing is what one run of a generated program knows when it prints.
type showing struct {
	seconds float64
	threads int
	noise   float64 // multiplies each float result
	wrong   int     // the index of the result to get wrong, or -1
}

// program prints results and measurements, mixed on its lines, and gives results
// the very names and sizes that measurements have.
type program struct {
	fields  []func(showing) string
	results int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newProgram(r *rand.Rand) program {
	var p program
	for range 2 + r.IntN(8) {
		joint, end := pick(r, "=", " = ", ": ", " "), pick(r, "\n", "\n", "\r\n", ", ", " ", " | ")
		var field func(showing) string
		switch kind := r.IntN(6); {
		case kind < 3 || p.results == 0:
			field = p.newResult(r, joint)
		case kind == 3:
			name := pick(r, "threads", "nt", "p")
			field = func(s showing) string { return fmt.Sprint(name, joint, s.threads) }
		case kind == 4:
			format := pick(r, "GFLOPS"+joint+"%.2f", "rate"+joint+"%.4g MB/s", "score"+joint+"%f")
			field = func(s showing) string { return fmt.Sprintf(format, 3/s.seconds) }
		default:
			format := pick(r, "time"+joint+"%.2f", "kernel"+joint+"%9.3f s", "%f", "phase"+joint+"%.2f", "t"+joint+"%e")
			share := pick(r, 0.95, 0.3)
			field = func(s showing) string { return fmt.Sprintf(format, share*s.seconds) }
		}
		p.fields = append(p.fields, func(s showing) string { return field(s) + end })
	}
	return p
}

func (p *program) newResult(r *rand.Rand, joint string) func(showing) string {
	index := p.results
	p.results++
	name := pick(r, "sum", "time", "elapsed", "rate", "threads", "throughput", "wall time", "x")
	format := pick(r, "%.0f", "%.2f", "%.6f", "%.6g", "%.15e", "%12.4f s")
	value := (0.1 + r.Float64()) * pick(r, 0.25, 1, 1e3, 1e9)
	if format == "%.0f" {
		value = math.Round(value) + 10
	}
	return func(s showing) string {
		v := value * s.noise
		if s.wrong == index {
			v = value*0.5 - 0.02
		}
		return name + joint + fmt.Sprintf(format, v)
	}
}

func (p program) print(s showing) string {
	var out strings.Builder
	for _, field := range p.fields {
		out.WriteString(field(s))
	}
	return out.String()
}

func TestGeneratedProgramsAreJudgedByTheirResultsAlone(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := newProgram(r)
		ref := scene{
			first:  p.print(showing{0.2551, 1, 1, -1}),
			second: p.print(showing{0.2551 + r.Float64()*0.003, 3, 1, -1}),
			fast:   p.print(showing{2.56, 2, 1, -1}),
		}.reference(t, dir)
		if ref.Unrepeatable != "" {
			t.Fatalf("seed %d: %s", seed, ref.Unrepeatable)
		}
		for wrong := -1; wrong < p.results; wrong++ {
			got := p.print(showing{0.133, 4, 1 + 1e-13, wrong})
			if verdict := mustCompare(t, ref, stdoutRun(t, dir, got, 4, 140)); verdict.Same != (wrong < 0) {
				t.Fatalf("seed %d, wrong result %d: %+v for\n%s", seed, wrong, verdict, got)
			}
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("time 0.25 s sum=1,024 ms\n", "time 0.26 s sum=1,024 ms\n", "time 0m0.1s sum=2\r")
	f.Add("a b\n0x1p+3 12:00:01 2031-03-07\n", "a\n", "a b\n-1e+5 \x1b[")
	f.Add("\x00\x00\x00\x00\x00\x00\xf0\x3f", "\x01\x00\x00\x00\x00\x00\xf0\x3f", "\x02\x00\x00\x00\x00\x00\xf0\x3f")
	f.Fuzz(func(t *testing.T, first, second, got string) {
		dir := t.TempDir()
		ref := scene{first: first, second: second}.reference(t, dir)
		if verdict := mustCompare(t, ref, stdoutRun(t, dir, first, 1, 260)); !verdict.Same {
			t.Fatalf("a sequential run differs from the reference: %s", verdict.Difference)
		}
		verdict := mustCompare(t, ref, stdoutRun(t, dir, got, 4, 140))
		if verdict.Same == (verdict.Difference != "") || len(verdict.Difference) > 900 || strings.Contains(verdict.Difference, "\n") {
			t.Fatalf("malformed verdict %+v", verdict)
		}
		// Whatever surrounds it, a steady count is compared.
		steady := scene{first: first + "\n; count=73519 ;\n"}.reference(t, dir)
		if mustCompare(t, steady, stdoutRun(t, dir, first+"\n; count=73518 ;\n", 4, 140)).Same {
			t.Fatal("a changed count was accepted")
		}
	})
}
