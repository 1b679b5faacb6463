package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
)

// These tests replay exchanges with a real Compiler Explorer, which the repository does not hold.
func recordingsDir(t *testing.T) string {
	t.Helper()
	dir := os.Getenv(fake.RecordingsVariable)
	if dir == "" || testing.Short() {
		t.Skip("needs recordings in $" + fake.RecordingsVariable)
	}
	return dir
}

// recording is one exchange: {request: {path, body}, response: {status, body or body_text}}.
type recording struct {
	document
	reply fake.Handler
}

var readRecordings = sync.OnceValues(func() (map[string]recording, error) {
	paths, err := filepath.Glob(filepath.Join(os.Getenv(fake.RecordingsVariable), "recordings", "*.json*"))
	recordings := map[string]recording{}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		if recordings[name], err = readRecording(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return recordings, err
})

func readRecording(path string) (r recording, err error) {
	text, err := fake.ReadFile(path)
	if err != nil {
		return r, err
	}
	// Of a response over the limit only the size matters, and parsing it would take most of the tests' time.
	if head, _, _ := bytes.Cut(text, []byte(`"response"`)); len(text) > 8<<20 {
		r.reply = fake.OK(text)
		return r, json.Unmarshal(slices.Concat(head, []byte(`"response":null}`)), &r.root)
	}
	if err := json.Unmarshal(text, &r.root); err != nil {
		return r, err
	}
	r.reply = fake.Reply(r.number("response.status"), r.at("response.body"))
	if body, isText := r.at("response.body_text").(string); isText {
		r.reply = fake.Reply(r.number("response.status"), body)
	}
	return r, nil
}

func loadRecordings(t *testing.T) map[string]recording {
	t.Helper()
	recordingsDir(t)
	recordings, err := readRecordings()
	if err != nil || len(recordings) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	return recordings
}

var quotedToken = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)

// tokens splits a recorded option string that uses no backslash.
func tokens(joined any) list {
	text, _ := joined.(string)
	all := list{}
	for _, token := range quotedToken.FindAllString(text, -1) {
		all = append(all, regexp.MustCompile(`'([^']*)'|"([^"]*)"`).ReplaceAllString(token, "$1$2"))
	}
	return all
}

func (r recording) items(path string) list {
	items, _ := r.at(path).(list)
	return items
}

// asCall returns the call that causes a recorded compile.
func (r recording) asCall() (string, object) {
	const options = "request.body.options."
	filters, files, analyzers := object{}, list{}, list{}
	for _, name := range []string{"commentOnly", "demangle", "directives", "intel", "labels", "libraryCode", "trim", "debugCalls"} {
		if upper := strings.IndexFunc(name, unicode.IsUpper); upper > 0 {
			filters[name[:upper]+"_"+strings.ToLower(name[upper:])] = r.at(options + "filters." + name)
		} else {
			filters[name] = r.at(options + "filters." + name)
		}
	}
	for _, file := range r.items("request.body.files") {
		files = append(files, object{"path": walk(file, []string{"filename"}), "content": walk(file, []string{"contents"})})
	}
	for _, tool := range r.items(options + "tools") {
		analyzers = append(analyzers, object{"id": walk(tool, []string{"id"}), "arguments": tokens(walk(tool, []string{"args"}))})
	}
	arguments := object{
		"source": r.at("request.body.source"), "compiler": strings.Split(fmt.Sprint(r.at("request.path")), "/")[3], "files": files,
		"compiler_arguments": tokens(r.at(options + "userArguments")), "libraries": r.items(options + "libraries"), "filters": filters, "window": object{"limit": 1000},
	}
	if len(analyzers) > 0 {
		arguments["analyzers"] = analyzers
		return "analyze_cpp", arguments
	}
	wants := func(option string) bool { return r.at(options+"compilerOptions."+option) == true }
	arguments["assembly_format"], arguments["include_assembly"], arguments["include_ir"] = "text", !wants("skipAsm"), r.at(options+"compilerOptions.produceIr") != nil
	arguments["include_optimization"], arguments["include_stack_usage"] = wants("produceOptInfo"), wants("produceStackUsageInfo")
	return "compile_cpp", arguments
}

// hasListing checks the first page of a listing line for line, and the rest by its hash.
func (d document) hasListing(want []string) {
	d.t.Helper()
	d.is(object{"assembly.items": want[:min(len(want), max(d.number("assembly.page.returned"), 200))], "assembly_sha256": listing.Hash(want)})
}

var recordedDir = regexp.MustCompile(`/opt/ce/tmp/compiler-explorer-compiler\w+`)

func (r recording) listing() []string {
	var texts []string
	for _, text := range r.items("response.body.asm.*.text") {
		texts = append(texts, recordedDir.ReplaceAllString(fmt.Sprint(text), "/app"))
	}
	return texts
}

// replayer serves the recorded instance's own catalogue.
func replayer(t *testing.T, recordings map[string]recording) session {
	t.Helper()
	s := remote(t)
	s.On(fake.Compilers, recordings["meta-compilers"].reply)
	s.On(fake.Libraries, recordings["meta-libraries"].reply)
	s.On(fake.Tools, recordings["meta-tools"].reply)
	return s
}

// refusedCompiles gives the error of each recorded compile that is refused, before it is sent or after.
var refusedCompiles = map[string]string{
	"compile-empty-source": "must not be empty", "compile-library-unknown-version": "unknown version", "compile-virtual-file-bad-path": "files[0].path",
	"compile-virtual-file-path-clash": "both a file and a directory", "compile-virtual-file-replaces-main": "example.cpp",
	"compile-ok-c": "unknown compiler", "analyze-tool-missing": "unavailable", "large-assembly-regex": "library_code",
}

// compileFacts holds what the answer to a recorded compile must say, beyond its status and listing.
var compileFacts = map[string]object{
	"compile-assembly-too-large":            {"assembly_sha256": nil, "warnings.*.code": list{"assembly_unavailable"}},
	"compile-syntax-only":                   {"assembly_sha256": nil, "warnings.*.code": list{"assembly_unavailable"}},
	"compile-no-code-emitted":               {"warnings.*.code": list{"no_code_emitted"}},
	"compile-cache-hit":                     {"cache_hit": true},
	"compile-timeout":                       {"status": "timed_out"},
	"compile-truncated":                     {"backend_truncated": true},
	"compile-virtual-files-gcc":             {"diagnostics.items.2.tag.file": "include/widget.hpp", "diagnostics.items.2.tag.line": 3},
	"opt-remarks-gcc":                       {"optimization.items.*.source.line": list{1, 2, 2, 2, 7, 7, 13, 13}},
	"opt-remarks-clang":                     {"optimization.items.*.name": list{"Vectorized", "CantReorderFPOps", "MissedDetails", "PartialUnrolled", "NoDefinition", "Inlined"}},
	"extra-stack-usage-gcc":                 {"stack_usage.items.*.bytes": list{4112, 32}},
	"extra-stack-usage-clang":               {"stack_usage.items.*.qualifier": list{"static", "dynamic"}},
	"extra-llvm-ir":                         {"ir.items.1": "entry:"},
	"analyze-clang-tidy-clean":              {"analyzers.0.findings.items": list{}},
	"analyze-clang-tidy-findings":           {"analyzers.0.findings.items.*.line": list{5, 7}, "analyzers.0.output.page.total": 8},
	"analyze-clang-tidy-warnings-as-errors": {"analyzers.0.findings.items.1.check": "performance-for-range-copy"},
	"analyze-clang-tidy-gcc-only-flag":      {"analyzers.0.warnings.*.code": list{"clang_tidy_rejected_flag"}},
	"analyze-tool-timeout":                  {"timed_out": false, "analyzers.0.timed_out": true},
	"analyze-three-tools":                   {"analyzers.*.status": list{"success", "success", "success"}},
	"analyze-llvm-mca-region": {"analyzers.0.throughput": list{object{
		"region": "body", "instructions": 2, "cycles_per_iteration": 1.11, "busiest_resource": "SKLPort2", "busiest_resource_cycles": 1,
	}}},
}

func TestReplayCompiles(t *testing.T) {
	t.Parallel()
	recordings := loadRecordings(t)
	s := replayer(t, recordings)
	// No tool asks for these outputs, or sends these requests.
	impossible := regexp.MustCompile(`^(error-|extra-(cfg|gcc-dump|opt-pipeline|preprocessor)|compile-(no-accept|args-array))`)
	for name, r := range recordings {
		if !strings.HasSuffix(fmt.Sprint(r.at("request.path")), "/compile") || impossible.MatchString(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s.On(fake.Compile, r.reply)
			tool, arguments := r.asCall()
			if says, refused := refusedCompiles[name]; refused {
				s.refuses(t, tool, arguments, says)
				return
			}
			s.Take("/")
			answer := s.call(t, tool, arguments).is(object{"exit_code": r.at("response.body.code")}).is(compileFacts[name])
			lacks(t, answer.text, `\u001b`, "compiler-explorer-compiler", "<Compilation failed>")
			failed := r.at("response.body.code") != 0.0 || slices.ContainsFunc(r.items("response.body.tools.*.code"), func(code any) bool { return code != 0.0 })
			if failed == (answer.at("status") == "success") {
				t.Errorf("the status is %s", answer.at("status"))
			}
			sent := parse(t, s.Take(fake.Compile)[0].Body)
			for _, field := range []string{"source", "files", "options.libraries", "options.compilerOptions", "options.executeParameters"} {
				sent.is(object{field: r.at("request.body." + field)})
			}
			if want := r.listing(); len(want) > 1 {
				answer.hasListing(want)
			}
		})
	}
	for name, says := range map[string]string{
		"error-internal": "failed internally", "error-unknown-compiler": "search_compilers", "error-body-too-large": "too large",
		"error-bad-json": "HTTP 400", "error-missing-options": "HTTP 400", "error-method-not-allowed": "HTTP 405", "compile-no-accept": "not JSON",
	} {
		s.On(fake.Compile, recordings[name].reply)
		lacks(t, s.refuses(t, "compile_cpp", with(nil), says), "/opt/ce")
	}
}

func TestReplayLinksAndOpcodes(t *testing.T) {
	t.Parallel()
	recordings := loadRecordings(t)
	s := replayer(t, recordings)
	for name, r := range recordings {
		path := strings.Split(fmt.Sprint(r.at("request.path")), "/")
		tool, arguments := "get_shortlink", object{"shortlink_id": path[len(path)-1]}
		if strings.HasPrefix(name, "opcode-") {
			tool, arguments = "get_opcode_documentation", object{"instruction_set": path[3], "opcode": path[4]}
		} else if !strings.HasPrefix(name, "shortlinkinfo-") {
			continue
		}
		s.On(strings.Join(path, "/"), r.reply)
		if r.at("response.status") != 200.0 {
			s.refuses(t, tool, arguments, "not found")
			continue
		}
		answer, sources := s.call(t, tool, arguments), list{}
		for i, language := range r.items("response.body.sessions.*.language") {
			if language == "c++" {
				sources = append(sources, r.at(fmt.Sprint("response.body.sessions.", i, ".source")))
			}
		}
		if tool == "get_shortlink" {
			answer.is(object{"sessions.*.source": sources, "has_trees": name == "shortlinkinfo-trees"})
		} else {
			answer.is(object{"tooltip": r.at("response.body.tooltip"), "source_url": r.at("response.body.url")}).holds("html", "<p>")
		}
	}
	created := recordings["shortener-create"]
	arguments := object{"source": created.at("request.body.sessions.0.source"), "validate_compilation": false, "compilers": list{
		object{"compiler_arguments": list{"-O2", "-DA=two words"}, "libraries": list{object{"id": "fmt", "version": "910"}}},
		object{"compiler": "clang-latest", "compiler_arguments": list{"-O3"}},
	}}
	for _, name := range []string{"shortener-create", "shortener-create-again", "shortener-behind-proxy"} {
		s.On(fake.Shortener, recordings[name].reply)
		s.call(t, "create_shortlink", arguments).is(object{"shortlink_id": filepath.Base(fmt.Sprint(recordings[name].at("response.body.url")))})
		s.sent(t, fake.Shortener).is(object{"sessions": created.at("request.body.sessions")})
	}
	s.On(fake.Shortener, recordings["shortener-missing-state"].reply)
	s.refuses(t, "create_shortlink", arguments, "HTTP 500")
}

func TestFullCatalogue(t *testing.T) {
	t.Parallel()
	dir := recordingsDir(t)
	s := remote(t)
	if err := s.UseCatalog(dir); err != nil {
		t.Fatal(err)
	}
	aliases := object{"aliases.*.resolved_id": list{"g162", "clang2210", "vcpp_v19_51_VS18_6_x64"}, "compilers.page.total": 1184}
	s.call(t, "search_compilers", nil).is(aliases)
	for query, want := range map[string]string{
		"gcc 14.2": "g142", "x86-64 gcc trunk": "gsnapshot", "gcc trunk": "gsnapshot", "clang-trunk": "clang_trunk", "clang 19": "clang1910",
		"gcc": "g162", "clang": "clang2210", "msvc": "vcpp_v19_51_VS18_6_x64", "g95": "g95", "armv8 clang 22": "armv8-clang2210",
	} {
		s.call(t, "search_compilers", object{"query": query}).is(object{"compilers.items.0.id": want})
	}
	s.call(t, "search_compilers", object{"query": "gcc 14", "limit": 3}).holds("compilers.items.2.name", "x86-64 gcc 14.")
	s.call(t, "search_libraries", object{"query": "fmt"}).is(object{"libraries.items.0.id": "fmt", "libraries.items.0.version_id": "1200"})
	s.call(t, "search_analyzers", object{"compiler": "gcc-latest"}).
		is(object{"aliases.*.resolved_id": list{"clangtidytrunk", "iwyu", "llvm-mcatrunk", "osacatrunk", "PVS-Studio"}})
	s.call(t, "compile_cpp", with(object{"compiler": "msvc-latest", "libraries": list{object{"id": "fmt", "version": "1200"}}})).
		is(object{"warnings.*.code": list{"library_availability_unknown"}})

	// An instance that names its groups otherwise must get the same answers.
	compilers, err := fake.ReadFile(filepath.Join(dir, "catalog", "compilers.json.gz"))
	if err != nil {
		t.Fatal(err)
	}
	s = remote(t)
	s.On(fake.Compilers, fake.OK(bytes.ReplaceAll(compilers, []byte(`"group"`), []byte(`"unused"`))))
	s.call(t, "search_compilers", nil).is(aliases)
}
