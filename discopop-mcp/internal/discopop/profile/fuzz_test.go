package profile

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fuzzLines checks that a parser accepts no file that ends inside a line, and reads CRLF as it reads LF.
func fuzzLines[T any](f *testing.F, parse func(io.Reader) (T, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := parse(strings.NewReader(text))
		if err != nil || strings.Contains(text, "\r") {
			return
		}
		if last := text[strings.LastIndexByte(text, '\n')+1:]; strings.TrimSpace(last) != "" {
			t.Errorf("accepted the incomplete line %q", last)
		}
		windows, err := parse(strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")))
		if diff := cmp.Diff(plain, windows, cmp.AllowUnexported(Instructions{}, instruction{})); err != nil || diff != "" {
			t.Errorf("with CRLF: %v\n%s", err, diff)
		}
	})
}

// fuzzJSON checks that a parser accepts no file that lacks its last byte.
func fuzzJSON[T any](f *testing.F, parse func(io.Reader) (T, error), seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(strings.NewReader(text)); err != nil {
			return
		}
		text = strings.TrimSpace(text)
		if _, err := parse(strings.NewReader(text[:len(text)-1])); err == nil {
			t.Error("accepted the file when it was cut")
		}
	})
}

func FuzzInstructions(f *testing.F) { fuzzLines(f, parseInstructions, sampleInstructions) }
func FuzzPatterns(f *testing.F)     { fuzzJSON(f, parsePatterns, samplePatterns) }
func FuzzDecisions(f *testing.F)    { fuzzJSON(f, parseDecisions, sampleDecisions) }
func FuzzHotspots(f *testing.F)     { fuzzJSON(f, parseHotspots, sampleHotspots) }

func FuzzDependences(f *testing.F) {
	fuzzLines(f, func(r io.Reader) (scanned, error) {
		var all []Dependence
		file, _, err := parseDependences(r, func(d Dependence) { all = append(all, d) })
		return scanned{all, file.Loops, file.Calls}, err
	}, sampleDynamic, sampleStatic)
}

func collectNodes(r io.Reader) (nodes []Node, err error) {
	err = parseNodes(r, func(n Node) { nodes = append(nodes, n) })
	return nodes, err
}

func FuzzNodes(f *testing.F) { fuzzLines(f, collectNodes, sampleNodes) }

func FuzzMend(f *testing.F) {
	f.Add(sampleNodes)
	f.Fuzz(func(t *testing.T, text string) {
		before, err := collectNodes(strings.NewReader(text))
		if err != nil {
			return
		}
		after, err := collectNodes(bytes.NewReader(mendFunctionIDs([]byte(text))))
		for _, nodes := range [][]Node{before, after} {
			for i := range nodes {
				if nodes[i].Type == FunctionNode {
					_, nodes[i].ID, _ = strings.Cut(nodes[i].ID, ":")
				}
			}
		}
		if diff := cmp.Diff(before, after); err != nil || diff != "" {
			t.Errorf("more than the prefixes changed: %v\n%s", err, diff)
		}
	})
}

func FuzzExport(f *testing.F) {
	f.Add(sampleExport, uint16(9))
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		whole := zipped(text)
		_, plainErr := decodeExport(strings.NewReader(text))
		if _, err := parseExport(strings.NewReader(whole)); (err == nil) != (plainErr == nil) {
			t.Errorf("packed: %v; plain: %v", err, plainErr)
		}
		if _, err := parseExport(strings.NewReader(whole[:int(cut)%len(whole)])); err == nil {
			t.Error("accepted the file when it was cut")
		}
	})
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"GEPRESULT__ZZ4tickPiE1n", "f.n.1", "_ZZ4mainENK3$_0clEi"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if limit := max(len(name), 2<<maxNameBits); len(SourceName(name)) > limit || len(FunctionName(name)) > limit {
			t.Error("the name grew without bound")
		}
	})
}
