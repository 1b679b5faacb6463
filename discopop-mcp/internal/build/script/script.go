// Package script runs a project's shell scripts and DiscoPoP's programs on a
// node, within limits, and puts into words how they ended.
package script

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	// OutputLimit bounds each of a command's two streams, which go to disk.
	OutputLimit = 4 << 30
	// TailBytes is how much of a stream an answer or a record holds.
	TailBytes = 2000
)

// Host is where and within what limit a project's commands run.
type Host struct {
	Runner runner.Runner
	// MemoryLimit is in bytes, or runner.HalfOfMemory; zero is no limit.
	MemoryLimit int64
}

// Job is one command.
type Job struct {
	// Script is run by bash. Without one, Args is the command.
	Script string
	Args   []string
	// Launcher, if set, is a command that starts the one above, which it gets as its last arguments.
	Launcher []string
	// Root is the project or its copy, and the working directory unless Dir is set.
	Root, Dir string
	Settings  project.Settings
	// Env overrides the settings.
	Env []string
	// Path goes in front of PATH.
	Path    []string
	Threads int
	Timeout time.Duration
	// Driver, if set, stands in for the compilers. Its Log is filled in.
	Driver *compiler.Config
}

// Outcome is how a job ended. Its streams stay in their files until Discard.
type Outcome struct {
	runner.Result
	Stdout, Stderr string
	Compiles       compiler.Log
	Started        time.Time

	job Job
}

// DriverDir is where [Host.Run] installs the compiler driver.
func DriverDir(p *project.Project) string { return p.Scratch("bin") }

// Run runs a job for a project whose lock the caller holds.
func (h Host) Run(ctx context.Context, node runner.Node, p *project.Project, job Job) (*Outcome, error) {
	if err := compiler.Install(DriverDir(p)); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(p.Scratch(), "run")
	if err != nil {
		return nil, err
	}
	if job.Script != "" {
		if job.Args, err = bashArgs(job.Script, dir); err != nil {
			return nil, err
		}
	}
	log := filepath.Join(dir, "compiles")
	if job.Driver != nil {
		config := *job.Driver
		config.Log = log
		job.Env, job.Path = append(config.Env(), job.Env...), append([]string{DriverDir(p)}, job.Path...)
		if config.Flavor == compiler.Plain {
			job.Path = append(job.Path, filepath.Join(DriverDir(p), compiler.NamedDir))
		}
	}
	out := &Outcome{
		Stdout: filepath.Join(dir, "stdout"), Stderr: filepath.Join(dir, "stderr"),
		Started: time.Now(), job: job,
	}
	out.Result, err = node.Run(ctx, runner.Command{
		Args: slices.Concat(job.Launcher, job.Args), Dir: cmp.Or(job.Dir, job.Root), Env: job.environment(), Stdout: out.Stdout, Stderr: out.Stderr,
		Timeout: job.Timeout, MemoryLimit: h.MemoryLimit, OutputLimit: OutputLimit,
	})
	if err == nil {
		out.Compiles, err = compiler.ReadLog(log)
	}
	if err != nil {
		out.Discard()
		return nil, err
	}
	return out, nil
}

// bashArgs runs a script in place, or a cleaned copy of one that was saved on Windows.
func bashArgs(script, dir string) ([]string, error) {
	body, err := os.ReadFile(script)
	if err != nil {
		return nil, err
	}
	if clean := project.CleanScript(string(body)); clean != string(body) {
		script = filepath.Join(dir, filepath.Base(script))
		err = os.WriteFile(script, []byte(clean), 0o644)
	}
	return []string{"bash", script}, err
}

func (job Job) environment() []string {
	env := map[string]string{}
	set := func(entries ...string) {
		for _, entry := range entries {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
	}
	set(os.Environ()...)
	maps.Copy(env, job.Settings)
	set("DP_PROJECT_ROOT_DIR="+job.Root, "DOT_DISCOPOP="+filepath.Join(job.Root, project.DirName), "PWD="+cmp.Or(job.Dir, job.Root))
	set(fmt.Sprintf("OMP_NUM_THREADS=%d", max(job.Threads, 1)))
	set(job.Env...)
	env["PATH"] = strings.Join(append(slices.Clone(job.Path), cmp.Or(env["PATH"], "/usr/bin:/bin")), ":")
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// Compilers returns the settings' two compilers. The default, plain clang, stands
// for one that has OpenMP: distributions install that for one version only.
func Compilers(settings project.Settings) (cc, cxx string) {
	cc, cxx = cmp.Or(strings.TrimSpace(settings["CC"]), "clang"), cmp.Or(strings.TrimSpace(settings["CXX"]), "clang++")
	if llvm, err := toolchain.FindLLVM(); err == nil {
		if cc == "clang" {
			cc = llvm.Clang
		}
		if cxx == "clang++" {
			cxx = llvm.ClangXX
		}
	}
	return cc, cxx
}

// Dir holds the outcome's files. The caller may put more there.
func (o *Outcome) Dir() string { return filepath.Dir(o.Stdout) }

// Discard removes the outcome's files. What it misses goes with the project's scratch directory.
func (o *Outcome) Discard() { _ = project.RemoveAll(o.Dir()) }

// Succeeded also requires that no compile failed behind the script's back.
func (o *Outcome) Succeeded() bool {
	_, failed := o.Compiles.Failure()
	return o.OK() && !failed
}

// Code is the exit code as DiscoPoP records it.
func (o *Outcome) Code() int {
	call, failed := o.Compiles.Failure()
	switch {
	case o.Stopped == proc.StopTimeout:
		return project.TimeoutCode
	case o.ExitCode == 0 && failed:
		return call.Code
	}
	return o.ExitCode
}

// Problem says how a job failed, to follow its name in a sentence.
func (o *Outcome) Problem() string {
	call, failed := o.Compiles.Failure()
	switch {
	case o.Stopped == proc.StopTimeout:
		return fmt.Sprintf("timed out after %s", o.job.Timeout.Round(100*time.Millisecond))
	case o.Stopped == proc.StopMemory:
		return fmt.Sprintf("was stopped at the memory limit of %d MiB (--memory-limit)", o.MemoryLimit>>20)
	case o.Stopped == proc.StopOutput:
		return fmt.Sprintf("was stopped after printing %d GiB", OutputLimit>>30)
	case failed:
		return "failed: " + o.firstError(call.Errors)
	case o.Crashed():
		return fmt.Sprintf("crashed (%s, code %d)", syscall.Signal(o.ExitCode-128), o.ExitCode) + o.lastWords(o.Stderr)
	}
	return fmt.Sprintf("exited with code %d", o.ExitCode) + cmp.Or(o.lastWords(o.Stderr), o.lastWords(o.Stdout))
}

// Crashed reports an end by a signal.
func (o *Outcome) Crashed() bool { return o.ExitCode > 128 && o.ExitCode < 128+32 }

// What bash and make add after a program has failed.
var afterword = regexp.MustCompile(`^\S*make(\[\d+\])?: \*\*\*|: line \d+: +\d+ [A-Z]|^ +\d+ [A-Z][\w ()]+ \| `)

// lastWords quotes the last line of a stream that is the program's own, after a colon.
func (o *Outcome) lastWords(stream string) string {
	tail, _ := Tail(stream)
	lines := slices.DeleteFunc(strings.Split(tail, "\n"), func(line string) bool {
		return !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	})
	if own := slices.DeleteFunc(slices.Clone(lines), afterword.MatchString); len(own) > 0 || o.Crashed() {
		lines = own
	}
	if len(lines) == 0 {
		return ""
	}
	return ": " + o.quote(lines[len(lines)-1])
}

func (o *Outcome) firstError(messages string) string {
	for line := range strings.Lines(messages) {
		if strings.Contains(line, "error") || strings.Contains(line, "undefined reference") || strings.Contains(line, "cannot find") {
			return o.quote(line)
		}
	}
	return o.quote(messages)
}

func (o *Outcome) quote(line string) string {
	short, _ := sanitize.Truncate(sanitize.Line(strings.ReplaceAll(strings.TrimSpace(line), o.job.Root+"/", "")), 300)
	return short
}

// Errors is the text that best explains a failure, and the size of the whole of stderr.
func (o *Outcome) Errors() (text string, length int64) {
	text, length = Tail(o.Stderr)
	if call, failed := o.Compiles.Failure(); failed && call.Errors != "" {
		text, _ = sanitize.Truncate(sanitize.Text(call.Errors), TailBytes)
	}
	return text, length
}

// Run is the outcome as an entry of execution_results.json.
func (o *Outcome) Run() project.Run {
	run := project.Run{
		Code: o.Code(), TimeoutExpired: o.Stopped == proc.StopTimeout, ThreadCount: max(o.job.Threads, 1),
		Time: o.Wall.Seconds(), WallClockTime: o.Wall.Seconds(), TimeSource: "wall_clock",
	}
	run.Stdout, run.StdoutLength = Tail(o.Stdout)
	run.Stderr, run.StderrLength = o.Errors()
	return run
}

// Tail returns the end of a stream as clean text, and its whole size.
func Tail(path string) (text string, size int64) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0
	}
	defer file.Close()
	size, _ = file.Seek(0, io.SeekEnd)
	end := make([]byte, min(size, 2*TailBytes))
	n, _ := file.ReadAt(end, size-int64(len(end))) // A short read is a shorter tail.
	return sanitize.Tail(string(end[:n]), TailBytes), size
}
