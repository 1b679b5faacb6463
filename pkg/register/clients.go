package register

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Client is an MCP client: where it keeps its servers, and how it spells an entry.
type Client struct {
	ID    string // as the command line takes it
	Title string

	commands []string                 // one of these on PATH shows that it is installed
	gui      bool                     // so does its configuration directory
	dir      func() (string, error)   // its configuration directory
	files    []string                 // the names that it reads there; a new file gets the first
	format   format                   // of those files
	section  string                   // the key that holds all servers
	key      func(name string) string // the entry's key, if not the server's name

	kind        string        // the entry's "type", if it has one
	argv        bool          // "command" is an array that includes the arguments
	envKey      string        // holds the entry's variables
	references  *references   // how a value there can name a variable, if it can
	forwardKey  string        // lists variables to pass on, if the client has such a list
	timeoutKey  string        // the limit of a tool call, if it can be set
	timeoutUnit time.Duration // of that limit
	fixedLimit  time.Duration // a short limit that cannot be set
	noPATH      bool          // it starts servers without the shell's PATH
}

// references is a client's syntax for "the value of this variable".
type references struct {
	set, unset string         // formats for a variable that is set now, and one that is not
	pattern    *regexp.Regexp // groups: the name, then any default
}

var (
	// Claude Code complains of an unset variable that has no default.
	shellStyle  = &references{"${%s}", "${%s:-}", regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}`)}
	editorStyle = &references{"${env:%s}", "${env:%s}", regexp.MustCompile(`\$\{env:(\w+)()\}`)}
	braceStyle  = &references{"{env:%s}", "{env:%s}", regexp.MustCompile(`\{env:(\w+)()\}`)}
	geminiStyle = &references{"${%s}", "${%s}", regexp.MustCompile(`\$\{?(\w+)()\}?`)}
)

func (r *references) to(name string) string {
	if os.Getenv(name) == "" {
		return fmt.Sprintf(r.unset, name)
	}
	return fmt.Sprintf(r.set, name)
}

// expand does to text what the client would. A nil syntax expands nothing.
func (r *references) expand(text string) string {
	if r == nil {
		return text
	}
	return r.pattern.ReplaceAllStringFunc(text, func(reference string) string {
		groups := r.pattern.FindStringSubmatch(reference)
		return cmp.Or(os.Getenv(groups[1]), groups[2])
	})
}

// Clients returns every supported client.
func Clients() []Client {
	return []Client{{
		ID: "claude_code", Title: "Claude Code", commands: []string{"claude"},
		dir: homeDir("CLAUDE_CONFIG_DIR", ""), files: []string{".claude.json"}, format: jsonc{}, section: "mcpServers",
		kind: "stdio", envKey: "env", references: shellStyle,
	}, {
		ID: "claude_desktop", Title: "Claude Desktop", commands: []string{"claude-desktop"}, gui: true,
		dir: claudeDesktopDir, files: []string{claudeDesktopFile}, format: jsonc{}, section: "mcpServers",
		envKey: "env", fixedLimit: time.Minute, noPATH: true,
	}, {
		ID: "cursor", Title: "Cursor", commands: []string{"cursor", "cursor-agent"}, gui: true,
		dir: homeDir("", ".cursor"), files: []string{"mcp.json"}, format: jsonc{}, section: "mcpServers",
		kind: "stdio", envKey: "env", references: editorStyle, fixedLimit: 5 * time.Minute,
	}, {
		ID: "vscode", Title: "VS Code", commands: []string{"code"}, gui: true,
		dir: appDir("Code", "User"), files: []string{"mcp.json"}, format: jsonc{}, section: "servers", key: camelCase,
		kind: "stdio", envKey: "env", references: editorStyle,
	}, {
		ID: "opencode", Title: "OpenCode", commands: []string{"opencode"},
		dir: xdgDir("opencode"), files: []string{"opencode.jsonc", "opencode.json"}, format: jsonc{}, section: "mcp",
		kind: "local", argv: true, envKey: "environment", references: braceStyle, timeoutKey: "timeout", timeoutUnit: time.Millisecond,
	}, {
		ID: "kilo", Title: "Kilo", commands: []string{"kilo", "kilocode"}, gui: true,
		dir: xdgDir("kilo"), files: []string{"kilo.jsonc", "kilo.json"}, format: jsonc{}, section: "mcp",
		kind: "local", argv: true, envKey: "environment", references: braceStyle, timeoutKey: "timeout", timeoutUnit: time.Millisecond,
	}, {
		ID: "codex", Title: "Codex", commands: []string{"codex"},
		dir: homeDir("CODEX_HOME", ".codex"), files: []string{"config.toml"}, format: tomlFormat{}, section: "mcp_servers",
		envKey: "env", forwardKey: "env_vars", timeoutKey: "tool_timeout_sec", timeoutUnit: time.Second,
	}, {
		ID: "gemini_cli", Title: "Gemini CLI", commands: []string{"gemini"},
		dir: geminiDir, files: []string{"settings.json"}, format: jsonc{}, section: "mcpServers",
		// Its policy rules take an underscore for the end of the server's name.
		key:    func(name string) string { return strings.ReplaceAll(name, "_", "-") },
		envKey: "env", references: geminiStyle, timeoutKey: "timeout", timeoutUnit: time.Millisecond,
	}}
}

// IDs returns the names that [Lookup] takes.
func IDs() []string {
	var ids []string
	for _, c := range Clients() {
		ids = append(ids, c.ID)
	}
	return ids
}

// Lookup finds a client by its ID, its title or its command. Case and separators do not matter.
func Lookup(name string) (Client, error) {
	plain := func(s string) string {
		return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(s))
	}
	for _, c := range Clients() {
		if plain(name) == plain(c.ID) || plain(name) == plain(c.Title) || slices.Contains(c.commands, name) {
			return c, nil
		}
	}
	return Client{}, fmt.Errorf("unknown client %q; choose one of %s", name, strings.Join(IDs(), ", "))
}

// Installed reports whether this user seems to have the client.
func (c Client) Installed() bool {
	for _, command := range c.commands {
		if _, err := exec.LookPath(command); err == nil {
			return true
		}
	}
	dir, err := c.dir()
	if err != nil || !c.gui {
		return false
	}
	_, err = os.Stat(dir)
	return err == nil
}

// homeDir is the directory that variable names, or else sub in the home directory.
func homeDir(variable, sub string) func() (string, error) {
	return func() (string, error) {
		if dir := os.Getenv(variable); dir != "" {
			return dir, nil
		}
		home, err := os.UserHomeDir()
		return filepath.Join(home, sub), err
	}
}

// geminiDir follows GEMINI_CLI_HOME, which stands for the home directory and not for .gemini itself.
func geminiDir() (string, error) {
	home, err := homeDir("GEMINI_CLI_HOME", "")()
	return filepath.Join(home, ".gemini"), err
}

const claudeDesktopFile = "claude_desktop_config.json"

// claudeDesktopDir knows that Windows gives a packaged (MSIX) program a private
// %APPDATA%, whose files hide those of the real one (anthropics/claude-code#26073).
// So a private file is not started while the real one is in use.
func claudeDesktopDir() (string, error) {
	usual, err := appDir("Claude")()
	local := os.Getenv("LOCALAPPDATA")
	if err != nil || local == "" {
		return usual, err
	}
	packages, _ := fs.Glob(os.DirFS(local), "Packages/Claude_*") // the pattern is well formed
	var dirs []string
	for _, name := range packages {
		dirs = append(dirs, filepath.Join(local, name, "LocalCache", "Roaming", "Claude"))
	}
	dirs = append(dirs, usual)
	inUse := slices.IndexFunc(dirs, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, claudeDesktopFile))
		return err == nil
	})
	return dirs[max(inUse, 0)], nil
}

// xdgDir is for programs that follow XDG on every system.
func xdgDir(name string) func() (string, error) {
	return func() (string, error) {
		base, err := homeDir("XDG_CONFIG_HOME", ".config")()
		return filepath.Join(base, name), err
	}
}

// appDir is for programs that follow each system's own custom.
func appDir(elements ...string) func() (string, error) {
	return func() (string, error) {
		base, err := os.UserConfigDir()
		return filepath.Join(base, filepath.Join(elements...)), err
	}
}

// camelCase turns ce-analyzer into ceAnalyzer, as VS Code's naming convention asks.
func camelCase(name string) string {
	return regexp.MustCompile(`-[a-z]`).ReplaceAllStringFunc(name, func(s string) string { return strings.ToUpper(s[1:]) })
}
