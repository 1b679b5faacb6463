package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != helperArgument {
		return
	}
	code := 0
	if err := become(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "confine:", err)
		code = helperFailed
	}
	syscall.Exit(code)
}

// become confines this process and replaces it with the program, if there is one.
func become(encodedOrder string, program []string) error {
	runtime.LockOSThread() // Capabilities and the filter belong to the thread that calls exec.
	var o order
	if err := json.Unmarshal([]byte(encodedOrder), &o); err != nil {
		return err
	}
	if o.Stdin != "" {
		input, err := unix.Open(o.Stdin, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err := errors.Join(err, unix.Dup3(input, 0, 0)); err != nil {
			return err
		}
	}
	if o.Hide {
		if err := enterNewRoot(o.Policy, program); err != nil {
			return fmt.Errorf("building a root directory: %w", err)
		}
	}
	if err := restrictFiles(o.Policy); err != nil {
		return err
	}
	noCapabilities := [2]unix.CapUserData{}
	if err := errors.Join(
		unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: o.MaxFileBytes, Max: o.MaxFileBytes}),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), // It also keeps exec from handing root its capabilities back.
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]),
		forbidSystemCalls(),
	); err != nil || len(program) == 0 {
		return err
	}
	return fmt.Errorf("starting %s: %w", program[0], syscall.Exec(program[0], program, os.Environ())) //nolint:gosec // The caller's program, now confined.
}

func restrictFiles(p Policy) error {
	const (
		read  = llsyscall.AccessFSReadFile | llsyscall.AccessFSReadDir
		write = llsyscall.AccessFSWriteFile | llsyscall.AccessFSTruncate
		// No links, devices or sockets: what is read back from Work must be a plain file.
		change = llsyscall.AccessFSMakeReg | llsyscall.AccessFSMakeDir | llsyscall.AccessFSRemoveFile | llsyscall.AccessFSRemoveDir
	)
	rules := []landlock.Rule{
		landlock.PathAccess(read|write|change, p.Work),
		landlock.PathAccess(llsyscall.AccessFSReadFile|write, os.DevNull),
		landlock.PathAccess(llsyscall.AccessFSReadFile|llsyscall.AccessFSExecute, p.Execute...).IgnoreIfMissing(),
	}
	for _, path := range slices.Concat(p.Read, p.Data) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(read, path))
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(llsyscall.AccessFSReadFile, path))
		}
	}
	// BestEffort would pass on a kernel without Landlock. It is only meant to cover older versions of it.
	if _, err := llsyscall.LandlockGetABIVersion(); err != nil {
		return err
	}
	return landlock.V3.BestEffort().RestrictPaths(rules...)
}

// enterNewRoot makes a root directory that holds the policy's paths, at their usual places, and nothing else.
func enterNewRoot(p Policy, program []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", p.Spare, "tmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "size=1m"); err != nil {
		return err
	}
	root := newRoot{dir: p.Spare}
	for _, tree := range p.Data {
		readOnly := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOEXEC | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
		if err := errors.Join(root.bind(tree), unix.MountSetattr(unix.AT_FDCWD, p.Spare+tree, unix.AT_RECURSIVE, &readOnly)); err != nil {
			return err
		}
	}
	root.bound = nil // A toolchain within the data needs a mount of its own, to be executable.
	// Work goes last, to lie on top if it is within a readable tree.
	for _, path := range slices.Concat(p.Read, p.Execute, []string{os.DevNull}) {
		if err := root.add(path); err != nil {
			return err
		}
	}
	if err := root.bind(p.Work); err != nil {
		return err
	}
	// Landlock stops exec, but not the dynamic loader's mapping of a file.
	if err := unix.Mount("", p.Spare+p.Work, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_NOEXEC|unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return err
	}
	if len(program) > 0 { // clang and the dynamic loader find their files through this link.
		if err := root.link("/proc/self/exe", program[0]); err != nil {
			return err
		}
	}
	if err := unix.Chroot(p.Spare); err != nil {
		return err
	}
	return os.Chdir(dir)
}

type newRoot struct {
	dir   string
	bound []string
}

func (r *newRoot) holds(path string) bool {
	return slices.ContainsFunc(r.bound, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// add makes path lead to the same file as outside. A link such as /lib stays a
// link, because compilers climb out of their directories with "..".
func (r *newRoot) add(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil //nolint:nilerr // Policies list the usual places of every distribution.
	}
	if !r.holds(target) {
		if err := r.bind(target); err != nil {
			return err
		}
	}
	if r.holds(path) {
		return nil
	}
	return r.link(path, target)
}

// shows reports whether an earlier mount brought path along.
func (r *newRoot) shows(path string) bool {
	_, err := os.Lstat(r.dir + path)
	return err == nil
}

func (r *newRoot) link(path, target string) error {
	r.bound = append(r.bound, path)
	if r.shows(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(r.dir+path), 0o700); err != nil {
		return err
	}
	return os.Symlink(target, r.dir+path)
}

func (r *newRoot) bind(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.bound = append(r.bound, path)
	place := r.dir + path
	switch {
	case r.shows(path):
	case info.IsDir():
		err = os.MkdirAll(place, 0o700)
	default:
		err = errors.Join(os.MkdirAll(filepath.Dir(place), 0o700), os.WriteFile(place, nil, 0o600))
	}
	if err != nil {
		return err
	}
	return unix.Mount(path, place, "", unix.MS_BIND|unix.MS_REC, "")
}
