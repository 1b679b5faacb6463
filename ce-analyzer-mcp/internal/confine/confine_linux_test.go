package confine

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// The test binary is the confined program: it attempts one thing, and exits 0 if that worked.
const attemptArgument = "attempt"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == attemptArgument {
		if err := attempt(os.Args[2], os.Args[3]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	m.Run()
}

func attempt(action, target string) (err error) {
	switch action {
	case "read":
		_, err = os.ReadFile(target)
	case "list":
		_, err = os.ReadDir(target)
	case "notice":
		_, err = os.Stat(target)
	case "write":
		err = os.WriteFile(target, []byte("x"), 0o600)
	case "fill":
		err = os.WriteFile(target, make([]byte, 2<<20), 0o600)
	case "truncate":
		err = os.Truncate(target, 1)
	case "link":
		err = os.Symlink(target, "link")
	case "execute":
		err = syscall.Exec(target, []string{target}, nil)
	case "map":
		var file *os.File
		if file, err = os.Open(target); err == nil {
			_, err = syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
		}
	case "send":
		network, address, _ := strings.Cut(target, " ")
		var connection net.Conn
		if connection, err = net.Dial(network, address); err == nil { //nolint:noctx // The process has a time limit.
			_, err = connection.Write([]byte("x"))
		}
	}
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each rule is tried three ways: confined with namespaces, confined without, and
// not at all, which shows that the attempt itself is sound.
func TestRules(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Landlock")
	}
	best, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var listen net.ListenConfig
	tcp, udp := must(listen.Listen(t.Context(), "tcp", "127.0.0.1:0")), must(listen.ListenPacket(t.Context(), "udp", "127.0.0.1:0"))
	unixSocket := must(listen.Listen(t.Context(), "unix", fmt.Sprint("@confine-test-", os.Getpid())))
	defer func() { _ = errors.Join(tcp.Close(), udp.Close(), unixSocket.Close()) }()
	self, harmless := must(os.Executable()), must(os.ReadFile(must(exec.LookPath("true"))))

	const allowed, forbidden, hidden = "allowed", "forbidden", "forbidden with namespaces"
	for _, c := range []struct{ action, target, rule string }{
		{"read", "../toolchain/file", allowed}, {"read", "file", allowed}, {"write", "new", allowed}, {"write", os.DevNull, allowed},
		{"read", "../private/file", forbidden}, {"list", "../private", forbidden}, {"notice", "../private/file", hidden},
		{"write", "../private/new", forbidden}, {"write", "../toolchain/file", forbidden}, {"truncate", "../toolchain/file", forbidden},
		{"fill", "large", forbidden}, {"link", "../private/file", forbidden},
		{"execute", "./file", forbidden}, {"execute", "../toolchain/file", forbidden}, {"map", "file", hidden},
		{"send", "tcp " + tcp.Addr().String(), forbidden}, {"send", "udp " + udp.LocalAddr().String(), forbidden},
		{"send", "unix " + unixSocket.Addr().String(), forbidden},
	} {
		for _, sandbox := range []*Sandbox{&best, {}, nil} {
			dir := must(filepath.EvalSymlinks(t.TempDir()))
			for _, name := range []string{"work", "toolchain", "private", "spare"} {
				if err := errors.Join(os.Mkdir(filepath.Join(dir, name), 0o700), os.WriteFile(filepath.Join(dir, name, "file"), harmless, 0o700)); err != nil {
					t.Fatal(err)
				}
			}
			policy := Policy{
				Read:    []string{filepath.Join(dir, "toolchain"), "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache"},
				Execute: []string{self, "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"},
				Work:    filepath.Join(dir, "work"), Spare: filepath.Join(dir, "spare"), MaxFileBytes: 1 << 20,
			}
			var log proc.Tail
			spec := proc.Spec{Args: []string{self, attemptArgument, c.action, c.target}, Dir: policy.Work, Stderr: &log, Timeout: time.Minute}
			var result proc.Result
			if sandbox == nil {
				result, err = proc.Run(t.Context(), spec)
			} else {
				result, err = sandbox.Run(t.Context(), policy, spec)
			}
			if want := sandbox == nil || c.rule == allowed || c.rule == hidden && !sandbox.Hides; err != nil || result.OK() != want {
				t.Errorf("%s %s (%s) in sandbox %+v: %+v, %v, %s", c.action, c.target, c.rule, sandbox, result, err, log.String())
			}
		}
	}
}

func TestNothingRunsIfConfinementFails(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	_, err := Sandbox{}.Run(t.Context(), Policy{Work: filepath.Join(t.TempDir(), "absent")}, proc.Spec{Args: []string{must(os.Executable()), attemptArgument, "write", mark}})
	if _, statErr := os.Stat(mark); err == nil || statErr == nil {
		t.Errorf("Run returned %v, and the program's mark: %v", err, statErr)
	}
}
