package syntax_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
)

// BenchmarkVerdictsWithTwelveHeaders compares verdicts, with no cache, to a plain compile. Its
// memory is the peak of this process plus that of the largest clang, as Linux counts them.
func BenchmarkVerdictsWithTwelveHeaders(b *testing.B) {
	var source strings.Builder
	for header := range strings.FieldsSeq("algorithm chrono cmath functional iostream map memory random sstream string unordered_map vector") {
		source.WriteString("#include <" + header + ">\n")
	}
	r := syntaxtest.Request(b, syntaxtest.Write(b, map[string]string{"a.cpp": source.String() + `int main() {
  std::vector<double> v(1000);
  for (size_t i = 0; i < v.size(); i++) v[i] = std::sqrt(i);
  std::cout << v[9] << '\n';
}`}))
	r.Cache = ""
	var plain, ours time.Duration
	for b.Loop() {
		start := time.Now()
		if out, err := exec.CommandContext(b.Context(), r.Clang, "-O2", "-c", r.Root+"/a.cpp", "-o", r.Root+"/a.o").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		plain, start = plain+time.Since(start), time.Now()
		if judged := loops.Analyze(must(syntax.Parse(b.Context(), r)), nil); len(judged.Loops) != 1 {
			b.Fatalf("%d loops were judged", len(judged.Loops))
		}
		ours += time.Since(start)
	}
	var self, clang syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &self) != nil || syscall.Getrusage(syscall.RUSAGE_CHILDREN, &clang) != nil {
		b.Fatal("no account of memory")
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/verdicts")
	b.ReportMetric(ours.Seconds()/plain.Seconds(), "compiles")
	b.ReportMetric(float64(self.Maxrss+clang.Maxrss)/1024, "MB")
}
