package register

import (
	"os"
	"path/filepath"
	"testing"
)

func wantFile(t *testing.T, id, want string) {
	t.Helper()
	if got := must(must(Lookup(id)).Entry(calc())).File; got != want {
		t.Errorf("%s reads %s, but we chose %s", id, want, got)
	}
}

func TestGeminiHomeStandsForTheHomeDirectory(t *testing.T) {
	other := filepath.Join(newHome(t), "other")
	t.Setenv("GEMINI_CLI_HOME", other)
	wantFile(t, "gemini_cli", filepath.Join(other, ".gemini", "settings.json"))
}

func TestClaudeDesktopAsAWindowsPackage(t *testing.T) {
	local := filepath.Join(newHome(t), "Local [1]")
	t.Setenv("LOCALAPPDATA", local)
	usual := filepath.Join(must(os.UserConfigDir()), "Claude", claudeDesktopFile)
	wantFile(t, "claude_desktop", usual)

	private := filepath.Join(local, "Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming", "Claude", claudeDesktopFile)
	write(t, filepath.Join(filepath.Dir(private), "Preferences"), "")
	wantFile(t, "claude_desktop", private)
	if !must(Lookup("claude_desktop")).Installed() {
		t.Error("the package was not noticed")
	}
	write(t, usual, "{}")
	wantFile(t, "claude_desktop", usual) // a new private file would hide the user's other servers
	write(t, private, "{}")
	wantFile(t, "claude_desktop", private)
}
