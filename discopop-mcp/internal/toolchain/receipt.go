package toolchain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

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

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return fmt.Errorf("make directory: %w", err)
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}
