package confine

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidden holds the ways to a network, to other processes and to executable
// memory files, and truncation, which Landlock covers only from Linux 6.2.
var forbidden = []uint32{
	unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_IO_URING_SETUP,
	unix.SYS_KILL, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_KEYCTL,
	unix.SYS_MEMFD_CREATE, unix.SYS_TRUNCATE,
}

// forbidSystemCalls makes them fail with EPERM, and every call of another
// architecture too, since those have other numbers.
func forbidSystemCalls() error {
	const (
		numberOffset, architectureOffset = 0, 4 // In struct seccomp_data.
		firstX32Call                     = 0x40000000

		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equal  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		above  = unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K
		result = unix.BPF_RET | unix.BPF_K
	)
	architecture, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	refuse := unix.SockFilter{Code: result, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	// Each test is followed by a refusal, which Jt or Jf skips.
	filter := []unix.SockFilter{
		{Code: load, K: architectureOffset}, {Code: equal, K: architecture, Jt: 1}, refuse,
		{Code: load, K: numberOffset}, {Code: above, K: firstX32Call, Jf: 1}, refuse,
	}
	for _, call := range forbidden {
		filter = append(filter, unix.SockFilter{Code: equal, K: call, Jf: 1}, refuse)
	}
	filter = append(filter, unix.SockFilter{Code: result, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]} //nolint:gosec // A few dozen instructions.
	//nolint:gosec // The kernel copies the filter during the call.
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("installing a seccomp filter: %w", errno)
	}
	return nil
}
