package profile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	sampleInstructions = "61 1:32:14\n58 1:31:3\n62 *\n70 2:5\n71 16383:262143\n"
	sampleDynamic      = `START 1:20
1:30 BGN loop 64 2 32 32
1:34 END loop
1:32 BGN func 1:4 55
1:9 BGN func 1:6
* BGN func 1:20
1:8 END func
* END program
61@9 NOM  RAW 58@8|GEPRESULT_v(901) INIT 0@0|GEPRESULT_v(901)
61@10 NOM  RAW 58@9|GEPRESULT_v(901) WAW 62@9|GEPRESULT_v(901)
`
	sampleStatic = "70 NOM WAR 58|k(S17) INIT *|k(S17) RAR 61|k(S17)\n61 NOM RAW 58|GEPRESULT_v(901)\n"
	sampleNodes  = `<Nodes>

	<Node id="0:0" type="1" name="_Z1fPi" startsAtLine = "2:4" endsAtLine = "16383:262143">
		<childrenNodes>2:1,2:2</childrenNodes>
		<funcArguments>
			<arg type="std::pair&lt;int&gt;" defLine="2:4" accessMode="">out</arg>
		</funcArguments>
	</Node>
	<Node id="2:1" type="0" name="" startsAtLine = "2:5" endsAtLine = "2:6">
		<BasicBlockID>entry</BasicBlockID>
		<performsFileIO>1</performsFileIO>
		<readPhaseLines count="2">2:5,2:6</readPhaseLines>
		<writePhaseLines count="0"></writePhaseLines>
			<CU>2:3</CU>
			<global type="i32" defLine="GlobalVar" accessMode="RW">hits</global>
			<nodeCalled atLine="2:6" callInstId="55">2:2</nodeCalled>
	</Node>
</Nodes>

<Nodes>
	<Node id="2:4" type="1" name="main" startsAtLine = "1:0" endsAtLine = "1:9">
	</Node>
</Nodes>
`
	samplePatterns = `{"version": "x", "patterns": {"optimizer_output": [], "do_all": [{"pattern_id": 4, "start_line": "1:9", "collapse_level": 2}],
 "reduction": [{"pattern_id": 1, "start_line": "2:24", "end_line": "2:24", "applicable_pattern": true, "reduction": ["+:acc"]}]}}`
	sampleDecisions = `{"format_version": 1, "decisions": [{"outcome": "rejected", "region": {"file_id": 1, "start_line": 30, "end_line": 33},
 "reasons": [{"kind": "early_exit", "details": {"exit_lines": ["1:31"]}},
  {"kind": "loop_carried_dependency", "dependency": {"type": "RAW", "variable": "v", "source_line": null, "sink_line": "1:32", "origin": null}}]}]}`
	sampleHotspots = `{"code_regions": [{"typ": "LOOP", "fid": 1, "lineNum": 24, "name": "", "runtimes": [0.1, 0.9], "hotness": "YES", "maxVal": 0.9, "ratio": 0.9}]}`
	sampleExport   = `{"format_version": 1, "files": {}, "ignore_dependency_states": false, "dependency_file": null,
 "globals": [{"name": "hits", "const": true}], "functions": [{"id": "1:3", "name": "f", "ast_facts": true}], "records": []}`
)

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// directory makes a .discopop from pairs of name and content.
func directory(t *testing.T, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		write(t, filepath.Join(dir, pairs[i]), pairs[i+1])
	}
	return dir
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

type loader struct {
	file, sample string
	load         func(dir string) (any, error)
	want         any
}

func untyped[T any](load func(string) (T, error)) func(string) (any, error) {
	return func(dir string) (any, error) { return load(dir) }
}

// scanned is the whole of a dependency file.
type scanned struct {
	All   []Dependence
	Loops []LoopRun
	Calls []Call
}

func dependences(scan func(string, func(Dependence)) (*Summary, error)) func(string) (any, error) {
	return func(dir string) (any, error) {
		var all []Dependence
		summary, err := scan(dir, func(d Dependence) { all = append(all, d) })
		if err != nil {
			return nil, err
		}
		return scanned{all, summary.Loops, summary.Calls}, nil
	}
}

func loadNodes(dir string) ([]Node, error) { return load(dir, NodesFile, collectNodes) }

func loaders() []loader {
	v, k := &Variable{"GEPRESULT_v", "901"}, &Variable{"k", "S17"}
	return []loader{
		{InstructionsFile, sampleInstructions, untyped(LoadInstructions), &Instructions{[]instruction{{58, 1, 31, 3}, {61, 1, 32, 14}, {70, 2, 5, 0}}}},
		{DynamicFile, sampleDynamic, dependences(ScanDynamic), scanned{
			Loops: []LoopRun{{Location{1, 30}, 64, 2, 32, 32}},
			Calls: []Call{{Location{1, 32}, Location{1, 4}, 55}, {Location{1, 9}, Location{1, 6}, 0}, {Callee: Location{1, 20}}},
			All: []Dependence{
				{Access{61, 9}, Access{58, 8}, v, RAW}, {Access{61, 9}, Access{}, v, INIT},
				{Access{61, 10}, Access{58, 9}, v, RAW}, {Access{61, 10}, Access{62, 9}, v, WAW},
			},
		}},
		{StaticFile, sampleStatic, dependences(ScanStatic), scanned{All: []Dependence{
			{Access{70, 0}, Access{58, 0}, k, WAR}, {Access{70, 0}, Access{}, k, INIT}, {Access{61, 0}, Access{58, 0}, v, RAW},
		}}},
		{NodesFile, sampleNodes, untyped(loadNodes), []Node{
			{ID: "0:0", Type: FunctionNode, Name: "_Z1fPi", Start: Location{2, 4}},
			{ID: "2:1", Start: Location{2, 5}, End: Location{2, 6}, PerformsFileIO: true, Calls: []NodeCall{{55, "2:2"}}},
			{ID: "2:4", Type: FunctionNode, Name: "main", End: Location{1, 9}},
		}},
		{PatternsFile, samplePatterns, untyped(LoadPatterns), []Pattern{
			{ID: 1, Type: Reduction, Start: Location{2, 24}, End: Location{2, 24}, Applicable: true, Reduction: []string{"+:acc"}},
			{ID: 4, Type: DoAll, Start: Location{1, 9}, CollapseLevel: 2},
		}},
		{DecisionsFile, sampleDecisions, untyped(LoadDecisions), &Decisions{All: []Decision{{
			Outcome: Rejected, Region: Region{File: 1, StartLine: 30, EndLine: 33}, Reasons: []Reason{
				{Kind: "early_exit", Details: &ReasonDetails{ExitLines: []Location{{1, 31}}}},
				{Kind: "loop_carried_dependency", Dependency: &ReasonDependency{Type: "RAW", Variable: "v", Sink: Location{1, 32}}},
			},
		}}}},
		{HotspotsFile, sampleHotspots, untyped(LoadHotspots), []Hotspot{
			{Type: HotspotLoop, File: 1, Line: 24, Hotness: HotYes, Runtimes: []float64{0.1, 0.9}, Max: 0.9, Ratio: 0.9},
		}},
		{SideEffectsFile, zipped(sampleExport), untyped(LoadExport), &Export{
			Globals: []ExportGlobal{{"hits", true}}, Functions: []ExportFunction{{ID: "1:3", Name: "f", HasFacts: true}},
		}},
	}
}

func TestLoadersReadTheirFiles(t *testing.T) {
	for _, l := range loaders() {
		contents := []string{l.sample}
		if l.file != SideEffectsFile {
			contents = append(contents, "\ufeff"+strings.ReplaceAll(l.sample, "\n", "\r\n"))
		}
		for _, content := range contents {
			got, err := l.load(directory(t, l.file, content))
			if diff := cmp.Diff(l.want, got, cmp.AllowUnexported(Instructions{}, instruction{}, Export{})); err != nil || diff != "" {
				t.Errorf("%s: %v (-want +got)\n%s", l.file, err, diff)
			}
		}
	}
}

func wantFault(t *testing.T, what string, err, cause error, text string) {
	t.Helper()
	f, ok := fault.From(err)
	if !ok || cause != nil && !errors.Is(err, cause) || !strings.Contains(f.NextStep, "gather_data") || !strings.Contains(f.Message, text) {
		t.Errorf("%s: got %v, want a fault about %q that leads to gather_data", what, err, text)
	}
}

func TestBadFilesLeadToGatherData(t *testing.T) {
	for _, l := range loaders() {
		_, err := l.load(t.TempDir())
		wantFault(t, "missing", err, fs.ErrNotExist, l.file)
		damage := map[string]string{
			"truncated":    l.sample[:len(l.sample)-3],
			"garbled":      "SECRET \x00\xff\n",
			"appended to":  l.sample + "SECRET\n",
			"another JSON": "[1]\n",
		}
		if l.file != StaticFile {
			damage["empty"] = ""
		}
		for how, content := range damage {
			_, err := l.load(directory(t, l.file, content))
			wantFault(t, how, err, ErrDamaged, l.file)
			if err != nil && strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s, %s: the fault quotes the file: %v", l.file, how, err)
			}
		}
	}
}

func TestNodesCutBetweenLines(t *testing.T) {
	_, err := loadNodes(directory(t, NodesFile, strings.TrimSuffix(sampleNodes, "</Nodes>\n")))
	wantFault(t, "cut", err, ErrDamaged, "incomplete")
}

func TestOtherFormatVersionsAreRefused(t *testing.T) {
	_, err := LoadDecisions(directory(t, DecisionsFile, `{"format_version": 2, "decisions": {}}`))
	wantFault(t, "decisions", err, ErrDamaged, "format version")
	_, err = LoadExport(directory(t, SideEffectsFile, zipped(`{"format_version": 2}`)))
	wantFault(t, "export", err, ErrDamaged, "format version")
}

func TestExportBelongsToItsProfile(t *testing.T) {
	stamp := fmt.Sprintf(`"dependency_file": {"mtime": 1767261600.1234567, "size": %d}`, len(sampleDynamic))
	export := strings.Replace(sampleExport, `"dependency_file": null`, stamp, 1)
	written := time.Unix(1767261600, 123456789)
	for _, c := range []struct {
		export, dynamic string
		at              time.Time
		refusal         string
	}{
		{export, sampleDynamic, written, ""},
		{export, sampleDynamic, written.Add(time.Millisecond), "stale"},
		{export, sampleDynamic + "\n", written, "stale"},
		{sampleExport, sampleDynamic, written, "stale"},
		{strings.Replace(export, `states": false`, `states": true`, 1), sampleDynamic, written, "--ignore-dependency-states"},
	} {
		dir := directory(t, SideEffectsFile, zipped(c.export), DynamicFile, c.dynamic)
		if err := os.Chtimes(filepath.Join(dir, DynamicFile), c.at, c.at); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadExport(dir); c.refusal != "" {
			wantFault(t, "export", err, nil, c.refusal)
		} else if err != nil {
			t.Errorf("a current export: %v", err)
		}
	}
}

func TestLineDependencesMergeBothFiles(t *testing.T) {
	got, err := LoadLineDependences(directory(t, InstructionsFile, sampleInstructions, DynamicFile, sampleDynamic, StaticFile, sampleStatic))
	want := []LineDependence{
		{RAW, Location{1, 31}, Position{Location{1, 32}, 14}, "GEPRESULT_v", false, true},
		{WAR, Location{1, 31}, Position{Location{2, 5}, 0}, "k", true, false},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got)\n%s", err, diff)
	}
}

func TestMendFunctionIDs(t *testing.T) {
	dir := directory(t, NodesFile, sampleNodes)
	path := filepath.Join(dir, NodesFile)
	written := time.Unix(1767261600, 0)
	if err := errors.Join(os.Chtimes(path, written, written), MendFunctionIDs(dir), MendFunctionIDs(dir)); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(path)
	want := strings.NewReplacer(`id="0:0"`, `id="2:0"`, `id="2:4"`, `id="1:4"`).Replace(sampleNodes)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	if info, _ := os.Stat(path); !info.ModTime().Equal(written) {
		t.Errorf("the file's time became %v", info.ModTime())
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestSourceNames(t *testing.T) {
	for name, want := range map[string]string{
		"v": "v", "GEPRESULT_GEPRESULT_box": "box", "GEPRESULT__ZL1q": "q", "this1": "this", "this.addr": "this",
		"_ZZ4tickPiE1n": "n", "_ZZ4tickvE1n_0": "n", "_ZN3geo4Grid9instancesE": "instances", "_ZN12_GLOBAL__N_11xE": "x",
		"_Z4nameB5cxx11": "name", "_ZN3BoxIiE5countE": "count", "next_id.counter": "counter", "next_id.counter.1": "counter",
		"p.coerce0": "p", "ref.tmp": "ref.tmp", "add.ptr": "add.ptr", "*": "*", "_Zebra": "_Zebra", "x1": "x1",
	} {
		if got := SourceName(name); got != want {
			t.Errorf("SourceName(%q) = %q, want %q", name, got, want)
		}
	}
	if got, want := FunctionName("_ZNK3geo4Grid4sizeEv"), "geo::Grid::size() const"; got != want {
		t.Errorf("FunctionName = %q, want %q", got, want)
	}
}
