//go:build unix && !linux

package proc

import (
	"errors"
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func adoptOrphans() error { return nil }

func useNamespaces(*syscall.SysProcAttr) error { return errors.ErrUnsupported }

func peakBytes(usage *syscall.Rusage) int64 { return usage.Maxrss }

// targets is the command's process group, all that can be reached without /proc.
func targets(root int) []int { return []int{-root} }

func descendants() []int { return nil }

func residentBytes([]int) int64 { return 0 }
