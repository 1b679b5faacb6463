package toolchain

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

const (
	receiptName    = "discopop-mcp.json"
	receiptVersion = 1
)

// receipt is the last file that Install writes, so it marks a complete install.
type receipt struct {
	Version int    `json:"version"`
	LLVM    string `json:"llvm"` // the root of the LLVM that the passes were built for
}

// installDir returns the place of our own install. It is the same on macOS,
// whose "Application Support" has a space that DiscoPoP's scripts cannot handle.
func installDir() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fault.Newf("there is no data directory: %v", err).Next("Set HOME or XDG_DATA_HOME.")
		}
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(data, "discopop-mcp", "discopop-"+Version), nil
}

func readReceipt(venv string) (r receipt, ok bool) {
	data, err := os.ReadFile(filepath.Join(venv, receiptName))
	if err != nil || json.Unmarshal(data, &r) != nil || r.Version != receiptVersion {
		return receipt{}, false
	}
	return r, true
}

// ownLLVM returns the root of the LLVM that our own install uses, or "".
func ownLLVM() string {
	own, err := installDir()
	if err != nil {
		return ""
	}
	r, _ := readReceipt(own)
	return r.LLVM
}

// clangDir is where `install` puts a clang of our own.
func clangDir() (string, error) {
	own, err := installDir()
	return filepath.Join(filepath.Dir(own), "clang"), err
}

// ownClang returns the root of the LLVM that `install` fetched or was given, or "".
func ownClang() string {
	dir, err := clangDir()
	if err != nil {
		return ""
	}
	r, _ := readReceipt(dir)
	return r.LLVM
}

func writeReceipt(dir string, llvm LLVM) error {
	return project.WriteJSON(filepath.Join(dir, receiptName), receipt{Version: receiptVersion, LLVM: llvm.Root})
}
