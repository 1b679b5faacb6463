package register

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const secret = "s3cr3t-value"

func calc() Server {
	return Server{
		Name: "my_calc-mcp", Command: "/opt/my tools/calc", Args: []string{"--debug"},
		Settings: []string{"CALC_URL", "CALC_UNSET"}, Secrets: []string{"CALC_TOKEN"}, Timeout: 2 * time.Minute,
	}
}

// newHome gives the test a user with no clients.
func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "APPDATA": home, "PATH": filepath.Join(home, "bin"),
		"XDG_CONFIG_HOME": "", "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "", "GEMINI_CLI_HOME": "", "LOCALAPPDATA": "",
		"CALC_URL": "http://127.0.0.1:9/", "CALC_TOKEN": secret,
	} {
		t.Setenv(name, value)
	}
	return home
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, file, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
	return file
}

func read(file string) string { return string(must(os.ReadFile(file))) }

// configured returns a client whose file holds content.
func configured(t *testing.T, id, content string) (Client, string) {
	t.Helper()
	newHome(t)
	client := must(Lookup(id))
	return client, write(t, must(client.Entry(calc())).File, content)
}

func TestEntryOfEachClient(t *testing.T) {
	const (
		start = `"command":"/opt/my tools/calc","args":["--debug"],`
		url   = `"CALC_URL":"http://127.0.0.1:9/"`
		local = `{"mcp":{"my_calc-mcp":{"type":"local","command":["/opt/my tools/calc","--debug"],"timeout":120000,` +
			`"environment":{` + url + `,"CALC_TOKEN":"{env:CALC_TOKEN}"}}}}`
	)
	want := map[string][2]string{
		"claude_code":    {".claude.json", `{"mcpServers":{"my_calc-mcp":{"type":"stdio",` + start + `"env":{` + url + `,"CALC_TOKEN":"${CALC_TOKEN}"}}}}`},
		"claude_desktop": {"Claude/claude_desktop_config.json", `{"mcpServers":{"my_calc-mcp":{` + start + `"env":{` + url + `}}}}`},
		"cursor":         {".cursor/mcp.json", `{"mcpServers":{"my_calc-mcp":{"type":"stdio",` + start + `"env":{` + url + `,"CALC_TOKEN":"${env:CALC_TOKEN}"}}}}`},
		"vscode":         {"Code/User/mcp.json", `{"servers":{"my_calcMcp":{"type":"stdio",` + start + `"env":{` + url + `,"CALC_TOKEN":"${env:CALC_TOKEN}"}}}}`},
		"opencode":       {".config/opencode/opencode.jsonc", local},
		"kilo":           {".config/kilo/kilo.jsonc", local},
		"gemini_cli":     {".gemini/settings.json", `{"mcpServers":{"my-calc-mcp":{` + start + `"timeout":120000,"env":{` + url + `,"CALC_TOKEN":"${CALC_TOKEN}"}}}}`},
		"codex": {".codex/config.toml", "[mcp_servers.my_calc-mcp]\ncommand='/opt/my tools/calc'\nargs=['--debug']\n" +
			"tool_timeout_sec=120\nenv_vars=['CALC_TOKEN']\nenv={CALC_URL='http://127.0.0.1:9/'}"},
	}
	for _, client := range Clients() {
		t.Run(client.ID, func(t *testing.T) {
			newHome(t)
			change := must(client.Setup(calc()))
			if !change.Changed || !strings.HasSuffix(filepath.ToSlash(change.File), want[client.ID][0]) {
				t.Errorf("change = %+v", change)
			}
			text := read(change.File)
			if diff := cmp.Diff(must(client.format.decode(want[client.ID][1])), must(client.format.decode(text))); diff != "" {
				t.Errorf("%s\n%s", diff, text)
			}
			if needsNote := client.ID == "claude_desktop"; needsNote != (len(change.Notes) == 1) {
				t.Errorf("notes = %q", change.Notes)
			}
			if must(client.Setup(calc())).Changed {
				t.Error("a second set-up changed the file")
			}
			if got := must(client.Entry(calc())).Command; !cmp.Equal(got, []string{"/opt/my tools/calc", "--debug"}) {
				t.Errorf("command = %q", got)
			}
			if !must(client.Remove(calc())).Changed || must(client.Entry(calc())).Present || must(client.Remove(calc())).Changed {
				t.Errorf("after removal:\n%s", read(change.File))
			}
		})
	}
}

func TestLayoutFollowsTheFile(t *testing.T) {
	server := Server{Name: "calc", Command: "/bin/calc", Timeout: time.Minute}
	for name, test := range map[string]struct{ client, before, after string }{
		"new": {"claude_desktop", "", "{\n  \"mcpServers\": {\n    \"calc\": {\n      \"command\": \"/bin/calc\",\n      \"args\": []\n    }\n  }\n}\n"},
		"tabs, CRLF, a BOM, comments and a trailing comma": {
			"claude_desktop",
			"\uFEFF{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {}, // mine\r\n\t},\r\n}",
			"\uFEFF{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {}, // mine\r\n\t\t\"calc\": {\r\n\t\t\t\"command\": \"/bin/calc\",\r\n\t\t\t\"args\": []\r\n\t\t},\r\n\t},\r\n}",
		},
		"one line": {"claude_desktop", `{"n":12345678901234567890}`, `{"n":12345678901234567890, "mcpServers": {"calc": {"command": "/bin/calc", "args": []}}}`},
		"the user's additions": {
			"gemini_cli",
			`{"mcpServers": {"calc": {"trust": true, /* why */ "command": "old", "timeout": 5, "args": [ ]}}}`,
			`{"mcpServers": {"calc": {"trust": true, /* why */ "command": "/bin/calc", "timeout": 5, "args": [ ]}}}`,
		},
		"TOML": {
			"codex",
			"model = 'x' # mine\r\n[mcp_servers.calc]\r\ncommand = \"\"\"\r\nold\"\"\" # why\r\n\r\n[mcp_servers.calc.env]\r\nA = '1'",
			"model = 'x' # mine\r\n[mcp_servers.calc]\r\ncommand = \"/bin/calc\" # why\r\nargs = []\r\ntool_timeout_sec = 60\r\n\r\n[mcp_servers.calc.env]\r\nA = '1'",
		},
		"TOML with dotted keys": {
			"codex", "[mcp_servers]\ncalc.command = 'old'\nb.command = 'b'\n",
			"[mcp_servers]\ncalc.command = \"/bin/calc\"\ncalc.args = []\ncalc.tool_timeout_sec = 60\nb.command = 'b'\n",
		},
		"TOML inline": {
			"codex", "[mcp_servers]\ncalc = { cwd = '/' } # why\n",
			"[mcp_servers]\ncalc = {args = [], command = '/bin/calc', cwd = '/', tool_timeout_sec = 60} # why\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, file := configured(t, test.client, test.before)
			must(client.Setup(server))
			if diff := cmp.Diff(test.after, read(file)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

var (
	jsonSamples = []string{
		"{\n  \"mcpServers\": {}\n}\n",
		"// top\n{\n    \"mcpServers\": {\n        \"a\": {\"command\": \"a\"} // last\n        /* \"b\": {} */\n    },\n    \"z\": [1,],\n} // end",
		"{\r\n\t\"mcpServers\": {\r\n\t\t// none yet\r\n\t}\r\n}\r\n",
		`{"mcpServers":{"a":{}},"mcpServers":{"b":{},}}`,
		"{\"mcpServers\": { // none\n}}",
	}
	tomlSamples = []string{
		"", "model = \"x\"\n", "# c\r\n[mcp_servers.\"a b\"]\r\ncommand = 'a' # c\r\n",
		"text = '''\n[mcp_servers.my_calc-mcp]\n'''\n[[list]]\nn = [\n  1, # c\n]\n", "mcp_servers.a.command = 'a'\n",
	}
)

func TestRemoveUndoesSetup(t *testing.T) {
	for id, samples := range map[string][]string{"cursor": jsonSamples, "codex": tomlSamples} {
		for _, sample := range samples {
			client, file := configured(t, id, sample)
			must(client.Setup(calc()))
			if len(must(client.Entry(calc())).Command) != 2 {
				t.Errorf("no entry in %q", read(file))
			}
			must(client.Remove(calc()))
			if diff := cmp.Diff(sample, read(file)); diff != "" {
				t.Error(diff)
			}
		}
	}
}

// Whatever parses takes an entry and gives it up again, unless its section is of another type.
func FuzzEdit(f *testing.F) {
	for _, sample := range append(jsonSamples, "// only a comment", `{"mcpServers":null}`, `{"mcpServers":{"calc":{} /*c*/ ,"b":1,"calc":{}}}`) {
		f.Add(sample, false)
	}
	for _, sample := range append(tomlSamples, "mcp_servers = {}", "[mcp_servers.calc.env]\nA = '1'") {
		f.Add(sample, true)
	}
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		doc := &document{format: jsonc{}, entry: []string{"mcpServers", "calc"}, text: text}
		if isTOML {
			doc.format, doc.entry[0] = tomlFormat{}, "mcp_servers"
		}
		var err error
		if doc.data, err = doc.format.decode(text); err != nil {
			return
		}
		section, _ := doc.data[doc.entry[0]].(map[string]any)
		entry, _ := section["calc"].(map[string]any)
		mayRefuse := section == nil && doc.data[doc.entry[0]] != nil || entry == nil && section["calc"] != nil || entry["command"] != nil
		const command = "C:\\a \"b\"\n"
		if err := doc.set([]string{"command"}, command); err != nil {
			if !mayRefuse {
				t.Fatal(err)
			}
			return
		}
		if got, _ := doc.get("command"); got != command {
			t.Fatalf("command = %q in %q", got, doc.text)
		}
		err = doc.remove()
		if _, present := doc.get(); present || err != nil {
			t.Fatalf("not removed from %q: %v", doc.text, err)
		}
	})
}

func TestBadFilesAreLeftAlone(t *testing.T) {
	for name, test := range map[string]struct{ client, content, want string }{
		"cut short":     {"claude_code", `{"mcpServers": {`, "does not parse"},
		"an array":      {"cursor", `[]`, "not a JSON object"},
		"wrong section": {"cursor", `{"mcpServers": [1]}`, "mcpServers is not an object"},
		"UTF-16":        {"vscode", "\xff\xfe{\x00}\x00", "save it as UTF-8"},
		"Latin-1":       {"opencode", "// caf\xe9\n{}", "invalid UTF-8"},
		"TOML":          {"codex", "a = 1\nb = ", "line 2"},
		"TOML section":  {"codex", "mcp_servers = 1", "does not hold a table"},
	} {
		t.Run(name, func(t *testing.T) {
			client, file := configured(t, test.client, test.content)
			if _, err := client.Setup(calc()); err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), file) {
				t.Errorf("got %v, want %q and the file's name", err, test.want)
			}
			if read(file) != test.content {
				t.Errorf("the file now holds %q", read(file))
			}
		})
	}
}

func TestLinksAndModesSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs POSIX modes")
	}
	home := newHome(t)
	target, link := write(t, filepath.Join(home, "dotfiles", "claude.json"), "{}"), filepath.Join(home, ".claude.json")
	if err := errors.Join(os.Symlink(target, link), os.Chmod(target, 0o640)); err != nil {
		t.Fatal(err)
	}
	client := must(Lookup("Claude Code"))
	must(client.Setup(calc()))
	if must(os.Readlink(link)) != target || must(os.Stat(target)).Mode() != 0o640 || len(must(os.ReadDir(filepath.Dir(target)))) != 1 {
		t.Error("the link, the mode or the directory changed")
	}
	if err := os.Chmod(target, 0o400); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Remove(calc()); err == nil || !strings.Contains(read(target), "my_calc") {
		t.Errorf("a read-only file was not left alone: %v", err)
	}
}

func TestTheFileThatExistsIsUsed(t *testing.T) {
	home := newHome(t)
	plain := write(t, filepath.Join(home, ".config", "opencode", "opencode.json"), "{}")
	client := must(Lookup("opencode"))
	if got := must(client.Setup(calc())).File; got != plain {
		t.Errorf("wrote %s", got)
	}
	write(t, plain+"c", read(plain))
	must(client.Remove(calc()))
	if must(client.Entry(calc())).Present {
		t.Error("one of the two files kept the entry")
	}
}

func TestVariables(t *testing.T) {
	newHome(t)
	t.Setenv("CALC_URL", "http://me:"+secret+"@127.0.0.1:9/")
	for _, client := range Clients() {
		if text := read(must(client.Setup(calc())).File); strings.Contains(text, secret) {
			t.Errorf("%s got a secret:\n%s", client.ID, text)
		}
	}
	newHome(t)
	t.Setenv("CALC_TOKEN", "")
	claude := must(Lookup("claude-code"))
	if text := read(must(claude.Setup(calc())).File); !strings.Contains(text, "${CALC_TOKEN:-}") {
		t.Errorf("an unset variable has no default:\n%s", text)
	}
	t.Setenv("CALC_URL", "a${HOME}b")
	if _, err := claude.Setup(calc()); err == nil {
		t.Error("a value that the client would expand was written")
	}
}

func TestBareNameOnlyWhenPATHFindsThisProgram(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs commands without an extension")
	}
	home := newHome(t)
	onPath, elsewhere := write(t, filepath.Join(home, "bin", "calc"), ""), write(t, filepath.Join(home, "calc"), "")
	code, desktop := must(Lookup("claude_code")), must(Lookup("claude_desktop"))
	got := []string{
		code.command(Server{Command: onPath}), code.command(Server{Command: onPath, FullPath: true}),
		desktop.command(Server{Command: onPath}), code.command(Server{Command: elsewhere}),
	}
	if diff := cmp.Diff([]string{"calc", onPath, onPath, elsewhere}, got); diff != "" {
		t.Error(diff)
	}
}
