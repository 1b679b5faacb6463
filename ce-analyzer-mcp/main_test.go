package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

// These tests drive the program from outside. The test binary stands in for it, so that the race detector sees the server too.
const asProgram = "CE_TEST_AS_PROGRAM"

var update = flag.Bool("update", false, "rewrite the snapshots in testdata")

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

type (
	object = map[string]any
	list   = []any
)

// program never gets the default backend: without a setting of the test's, it is pointed at a closed port.
func program(t *testing.T, env []string, arguments ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	closed := fake.New()
	closed.Start()
	closed.Close()
	cmd := exec.CommandContext(t.Context(), self, arguments...)
	cmd.Env = append([]string{asProgram + "=1", "GORACE=atexit_sleep_ms=0", "HOME=" + t.TempDir(), "CE_API_BASE_URL=" + closed.URL}, env...)
	return cmd
}

// session is a running server and, unless it is local, its fake backend.
type session struct {
	*fake.Server
	client *mcptest.Client
	stderr *bytes.Buffer
}

func connect(t *testing.T, backend *fake.Server, env ...string) session {
	t.Helper()
	if backend != nil {
		env = append([]string{"CE_API_BASE_URL=" + backend.URL}, env...)
	}
	cmd, stderr := program(t, env), new(bytes.Buffer)
	cmd.Stderr, cmd.Cancel = stderr, func() error { return nil } // Clean-up closes its input instead.
	client, err := mcptest.Start(cmd)
	if err != nil {
		t.Fatalf("starting the server: %v\n%s", err, stderr)
	}
	t.Cleanup(func() {
		if err := client.Close(); !client.Cmd.ProcessState.Success() || err != nil && strings.Contains(err.Error(), "stdout") {
			t.Errorf("the server ended with %v\n%s", err, stderr)
		}
	})
	return session{backend, client, stderr}
}

// remote starts a server on a small catalogue, whose compilers all answer with one function.
func remote(t *testing.T, env ...string) session {
	t.Helper()
	backend := newBackend()
	backend.Start()
	t.Cleanup(backend.Close)
	return connect(t, backend, env...)
}

func newBackend() *fake.Server {
	compiler := func(id, name, version, family, group string, more object) object {
		entry := object{
			"id": id, "name": name, "semver": version, "compilerCategories": list{family}, "group": group, "isSemVer": true,
			"releaseTrack": "stable", "instructionSet": "amd64", "supportsOptOutput": true, "libsArr": list{},
			"tools": list{"tidy19", "iwyu", "iwyu022", "mca", "osacatrunk"},
		}
		maps.Copy(entry, more)
		return entry
	}
	backend := fake.New()
	backend.On(fake.Compilers, fake.OK(list{
		compiler("arm141", "ARM gcc 14.1", "14.1", "gcc", "gccarm", object{"instructionSet": "arm32", "libsArr": list{"fmt.1000"}}),
		compiler("g95", "x86-64 gcc 9.5", "9.5", "gcc", "gcc86", object{"supportsOptOutput": false, "tools": list{"tidy18", "tidy19"}}),
		compiler("g142", "x86-64 gcc 14.2", "14.2", "gcc", "gcc86", nil),
		compiler("g151assert", "x86-64 gcc 15.1 (assertions)", "15.1 (assertions)", "gcc", "gcc86assert", nil),
		compiler("g160", "x86-64 gcc 16.0", "16.0", "gcc", "gcc86", object{"hidden": true}),
		compiler("gsnapshot", "x86-64 gcc (trunk)", "(trunk)", "gcc", "gcc86", object{"isNightly": true, "releaseTrack": "nightly"}),
		compiler("clang1910", "x86-64 clang 19.1.0", "19.1.0", "clang", "clang", object{"isSemVer": "True", "supportsIrView": true}),
		compiler("clang_trunk", "x86-64 clang (trunk)", "(trunk)", "clang", "clangtrunk", object{"isNightly": true}),
	}))
	backend.On(fake.Libraries, fake.OK(list{object{"id": "fmt", "name": "{fmt}", "url": "javascript:x", "versions": list{
		object{"id": "910", "version": "9.1.0"}, object{"id": "1000", "version": "10.0.0"}, object{"id": "old", "version": "1.0", "hidden": true},
	}}}))
	tool := func(id, name string) object { return object{"id": id, "name": name, "type": "independent"} }
	backend.On(fake.Tools, fake.OK(list{
		tool("tidy18", "clang-tidy (18)"), tool("tidy19", "clang-tidy (19)"), tool("iwyu", "include-what-you-use (0.12)"),
		tool("iwyu022", "include-what-you-use (0.22)"), tool("mca", "llvm-mca (trunk)"), tool("osacatrunk", "OSACA (0.7)"), tool("readelf", "readelf"),
	}))
	backend.On(fake.Compile, fake.OK(compiled(nil, "f():", "        ret")))
	return backend
}

func lines(texts ...string) list {
	items := list{}
	for _, text := range texts {
		items = append(items, object{"text": text})
	}
	return items
}

// compiled is a successful result with this assembly, and the fields of more on top.
func compiled(more object, asm ...string) object {
	result := object{"code": 0, "timedOut": false, "truncated": false, "okToCache": true, "stdout": list{}, "stderr": list{}, "asm": lines(asm...)}
	maps.Copy(result, more)
	return result
}

// document is JSON that a test looks into with paths such as "cases.0.status" or "items.*.id".
type document struct {
	t    *testing.T
	text string
	root any
}

func parse(t *testing.T, text []byte) document {
	t.Helper()
	d := document{t: t, text: string(text)}
	if err := json.Unmarshal(text, &d.root); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return d
}

func walk(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	items, isList := value.(list)
	if index, err := strconv.Atoi(path[0]); isList && err == nil && index < len(items) {
		return walk(items[index], path[1:])
	} else if isList && path[0] == "*" {
		all := list{}
		for _, item := range items {
			all = append(all, walk(item, path[1:]))
		}
		return all
	}
	fields, _ := value.(object)
	return walk(fields[path[0]], path[1:])
}

func (d document) at(path string) any { return walk(d.root, strings.Split(path, ".")) }

func (d document) number(path string) int {
	value, _ := d.at(path).(float64)
	return int(value)
}

// is checks the value at each path.
func (d document) is(wants object) document {
	d.t.Helper()
	for path, want := range wants {
		if diff := cmp.Diff(parse(d.t, encode(d.t, want)).root, d.at(path)); diff != "" {
			d.t.Errorf("%s (-want +got):\n%s\nin %.1500s", path, diff, d.text)
		}
	}
	return d
}

// holds checks that the text of the value at path holds each phrase.
func (d document) holds(path string, phrases ...string) document {
	d.t.Helper()
	contains(d.t, fmt.Sprint(d.at(path)), phrases...)
	return d
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from %.2000s", phrase, text)
		}
	}
}

func lacks(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q must not be in %.2000s", phrase, text)
		}
	}
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// call expects an answer, within the size bound and the same in both channels.
func (s session) call(t *testing.T, tool string, arguments object) document {
	t.Helper()
	result, err := s.client.Call(t.Context(), tool, arguments)
	if err != nil || result.IsError {
		t.Fatalf("%s failed: %v %s", tool, err, result.Text)
	}
	answer := parse(t, []byte(result.Text))
	if len(result.Text) > mcptool.MaxAnswerBytes || !cmp.Equal(answer.root, parse(t, result.Structured).root) {
		t.Errorf("%s: the answer has %d bytes, or its text and structured forms differ", tool, len(result.Text))
	}
	return answer
}

// refuses expects a short tool error that holds each phrase.
func (s session) refuses(t *testing.T, tool string, arguments object, phrases ...string) string {
	t.Helper()
	result, err := s.client.Call(t.Context(), tool, arguments)
	if err != nil || !result.IsError || len(result.Text) > 1200 {
		t.Fatalf("%s: want a short error with %q, got %v %.1500s", tool, phrases, err, result.Text)
	}
	contains(t, result.Text, phrases...)
	return result.Text
}

// sent returns the body of the one request for this part of the API since the last look.
func (s session) sent(t *testing.T, part string) document {
	t.Helper()
	requests := s.Take(part)
	if len(requests) != 1 {
		t.Fatalf("%d requests for %s, want 1", len(requests), part)
	}
	return parse(t, requests[0].Body)
}

func (s session) wantRequests(t *testing.T, part string, want int) {
	t.Helper()
	if got := len(s.Take(part)); got != want {
		t.Errorf("%d requests for %s, want %d", got, part, want)
	}
}

const someSource = "int f() { return 1; }\n"

// with returns arguments that also have a source, unless they bring their own.
func with(arguments object) object {
	all := object{"source": someSource}
	maps.Copy(all, arguments)
	return all
}

func cases(flags ...string) list {
	var all list
	for _, flag := range flags {
		all = append(all, object{"label": flag, "compiler": "gcc-latest", "compiler_arguments": list{flag}})
	}
	return all
}
