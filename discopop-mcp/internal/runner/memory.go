package runner

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// HalfOfMemory is a [Command.MemoryLimit] that each node works out for itself.
const HalfOfMemory = -1

// usableMemory is the machine's, or its container's or job's if that is less. It is zero without /proc.
func usableMemory() (total int64) {
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d", &total); err != nil {
		return 0
	}
	total <<= 10
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		var root, name string
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
			continue
		case fields[1] == "":
			root, name, line = "/sys/fs/cgroup", "memory.max", fields[2]
		case fields[1] == "memory":
			root, name, line = "/sys/fs/cgroup/memory", "memory.limit_in_bytes", fields[2]
		default:
			continue
		}
		for dir := filepath.Join(root, line); strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			if limit, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
		}
	}
	return total
}
