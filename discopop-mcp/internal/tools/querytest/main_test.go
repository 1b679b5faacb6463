// Package querytest tests the read-only tools through the real binary, on programs that the real toolchain profiles.
package querytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

var scratch string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "querytest-")
	if err == nil {
		scratch, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		panic(err)
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer os.RemoveAll(scratch)
	defer ours.stop()
	defer python.stop()
	m.Run()
}

// A server is started when a test first needs it, and gathers each program once.
type server struct {
	name    string
	command func() (*exec.Cmd, error)

	start    sync.Once
	client   *mcptest.Client
	err      error
	gathered sync.Map // by program, a func() error
}

var ours = &server{name: "ours", command: func() (*exec.Cmd, error) {
	binary, err := servertest.Build(scratch)
	return exec.CommandContext(context.Background(), binary), err
}}

// inProcess answers from the test's own process, where the race detector and the coverage tool can watch.
var (
	inProcess   = &server{name: "in process"}
	linkedTools = new(tools.Service).Server()
)

var python = &server{name: "python", command: func() (*exec.Cmd, error) {
	command, err := servertest.Original(filepath.Join(scratch, "compilers"))
	if err != nil {
		return nil, err
	}
	return command(), nil
}}

func (s *server) launch() (*mcptest.Client, error) {
	cmd, err := s.command()
	if err != nil {
		return nil, err
	}
	started, err := servertest.Start(cmd)
	if err != nil {
		return nil, err
	}
	return started.Client, nil
}

func (s *server) stop() {
	if s.client != nil {
		_ = s.client.Close()
	}
}

type args = map[string]any

func (s *server) call(root, tool string, arguments args) (mcptest.Result, error) {
	all := args{"project_path": root}
	maps.Copy(all, arguments)
	if s == inProcess {
		text, err := json.Marshal(all)
		answer := linkedTools.Call(context.Background(), tool, text)
		return mcptest.Result{Text: answer.Text, IsError: answer.IsError}, err
	}
	s.start.Do(func() { s.client, s.err = s.launch() })
	if s.err != nil {
		return mcptest.Result{}, s.err
	}
	return s.client.Call(context.Background(), tool, all)
}

// A project is a gathered program, and the server that is asked about it.
type project struct {
	*testing.T
	server *server
	root   string
}

// gather returns the project that s gathered from a program in testdata. Tests share it: see [project.copy].
func (s *server) gather(t *testing.T, program string) project {
	t.Helper()
	if testing.Short() {
		t.Skip("needs DiscoPoP")
	}
	root := filepath.Join(scratch, s.name, program)
	once, _ := s.gathered.LoadOrStore(program, sync.OnceValue(func() error { return s.setUp(root, program) }))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return project{t, ours, root}
}

func (s *server) setUp(root, program string) error {
	err := writeProgram(root, program)
	build := "$CXX $CXXFLAGS *.cpp -o prog\n"
	if sources, _ := filepath.Glob(filepath.Join(root, "*.c")); len(sources) > 0 {
		build = "$CC $CFLAGS *.c -o prog -lm\n"
	}
	do := func(tool string, arguments args) {
		if err != nil {
			return
		}
		var result mcptest.Result
		if result, err = s.call(root, tool, arguments); err == nil && result.IsError {
			err = fmt.Errorf("%s of %s by %s: %s", tool, program, s.name, result.Text)
		}
	}
	do("initialize_discopop_directory", args{"base_cc": "clang-19", "base_cxx": "clang++-19"})
	do("set_compile_script", args{"script_body": build})
	sizes := map[string][]int{"files": {8, 50_000, 500_000}, "nests": {8, 300, 900}}[program]
	if sizes == nil {
		sizes = []int{8}
	}
	var names []string
	for _, size := range sizes {
		names = append(names, fmt.Sprint("n", size))
		do("create_execution_configuration", args{"config_name": names[len(names)-1], "script_body": fmt.Sprintln("./prog", size)})
	}
	gathering := args{"config_name": names[0]}
	if len(names) > 1 {
		gathering["hotspot_config_names"] = names[1:]
	}
	do("gather_data", gathering)
	return err
}

func writeProgram(root, program string) error {
	switch program {
	case "many":
		return errors.Join(os.MkdirAll(root, 0o700), os.WriteFile(filepath.Join(root, "main.c"), manyOfEverything(), 0o600))
	case "inplace": // for the one test that changes it: the Python server cannot work on a copy
		program = "nests"
	}
	return os.CopyFS(root, os.DirFS(filepath.Join("testdata", program)))
}

// manyOfEverything is a program that passes the limit of every list.
func manyOfEverything() []byte {
	var text strings.Builder
	repeat := func(count int, format string) {
		for i := range count {
			fmt.Fprintf(&text, format+"\n", i)
		}
	}
	repeat(110, "int g%03d;")
	text.WriteString("int a_lot, cells[8];\n")
	repeat(25, "static void helper%02d(void) { a_lot++; }")
	text.WriteString("static void touch(void) {\n")
	repeat(110, "g%03d++;")
	repeat(25, "helper%02d();")
	repeat(40, "a_lot += %d;")
	text.WriteString("}\nint main(void) {\ntouch();\ntouch();\n")
	repeat(22, "for (int i = 0; i < 8; i++)\ncells[i] = %d;")
	text.WriteString("return 0;\n}\n")
	return []byte(text.String())
}

func (p project) askedOf(s *server) project {
	p.server = s
	return p
}

func (p project) path(name string) string { return filepath.Join(p.root, name) }

// copy returns a project that the test may change. It keeps the files' times.
func (p project) copy() project {
	p.Helper()
	dir, err := filepath.EvalSymlinks(p.TempDir())
	p.must(err)
	root := filepath.Join(dir, "copy")
	p.must(exec.CommandContext(p.Context(), "cp", "-a", p.root, root).Run())
	return project{p.T, p.server, root}
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) edit(name string, change func(string) string) {
	p.Helper()
	p.must(os.WriteFile(p.path(name), []byte(change(p.read(name))), 0o600))
}

func (p project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(text)
}

// An answer is a JSON object.
type answer map[string]any

func (p project) ask(tool string, arguments args) (a answer) {
	p.Helper()
	result, err := p.server.call(p.root, tool, arguments)
	p.must(err)
	if result.IsError {
		p.Fatalf("%s %v: %s", tool, arguments, result.Text)
	}
	// A query's answer does not depend on the process that gives it.
	if _, isQuery := p.queries()[tool]; isQuery && p.server == ours {
		again, err := inProcess.call(p.root, tool, arguments)
		p.must(err)
		p.equal(tool+" in process", again.Text, result.Text)
	}
	p.must(result.Decode(&a))
	return a
}

// refuses checks that a call fails with a text that has each of the parts.
func (p project) refuses(tool string, arguments args, parts ...string) {
	p.Helper()
	result, err := p.server.call(p.root, tool, arguments)
	p.must(err)
	if !result.IsError {
		p.Errorf("%s %v was not refused: %.300s", tool, arguments, result.Text)
	}
	p.says(result.Text, parts...)
}

func (p project) says(text any, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			p.Errorf("%q is missing from: %.600v", part, text)
		}
	}
}

func (p project) equal(what string, got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("%s (-want +got)\n%s", what, diff)
	}
}

// has checks that got holds all that the JSON does. $P in it is the project's root, and null stands for an absent key.
func (p project) has(got any, wanted string) {
	p.Helper()
	var want any
	p.must(json.Unmarshal([]byte(strings.ReplaceAll(wanted, "$P", p.root)), &want))
	p.equal("answer", restricted(got, want), want)
}

// restricted returns value with only the keys that shape has.
func restricted(value, shape any) any {
	if a, ok := value.(answer); ok {
		value = map[string]any(a)
	}
	object, isObject := value.(map[string]any)
	if keys, ok := shape.(map[string]any); ok && isObject {
		kept := map[string]any{}
		for key := range keys {
			kept[key] = restricted(object[key], keys[key])
		}
		return kept
	}
	list, isList := value.([]any)
	if items, ok := shape.([]any); ok && isList && len(items) == len(list) {
		list = slices.Clone(list)
		for i := range list {
			list[i] = restricted(list[i], items[i])
		}
		return list
	}
	return value
}

func (a answer) object(key string) answer {
	object, _ := a[key].(map[string]any)
	return object
}

func (a answer) list(key string) (objects []answer) {
	items, _ := a[key].([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}

// column returns one field of each object, as text.
func column(objects []answer, key string) (values []string) {
	for _, object := range objects {
		values = append(values, fmt.Sprint(object[key]))
	}
	return values
}
