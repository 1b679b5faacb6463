package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/confine"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

const (
	scratchPrefix = "ce-analyzer-request-"
	// outputDir lies beside the sources, so that no virtual file can pose as a result.
	outputDir = "../out/"
)

// scratch is one request's directory. A program sees only its work subdirectory.
type scratch struct {
	backend *Backend
	dir     string
	// sources is the working directory of every program.
	sources string
	limits
	// naming, and shorten for their text, say how messages name files.
	naming  backend.Naming
	shorten func(line string) string
}

// limits bound each program that a request runs.
type limits struct {
	timeout                  time.Duration
	memoryBytes, streamBytes int64
	fileBytes                uint64
}

func (b *Backend) newScratch(request backend.Request) (*scratch, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	// The name has a fixed length, because gcc wraps the comment that lists its flags.
	s := &scratch{backend: b, dir: filepath.Join(parent, scratchPrefix+rand.Text())}
	s.sources = filepath.Join(s.dir, "work", "src")
	s.limits, s.naming, s.shorten = limits{b.config.Timeout, b.config.MemoryBytes, 1 << 20, 64 << 20}, backend.Pasted, aliasMainFile
	if request.Unit != nil { // A real unit's remarks and assembly are many times a snippet's.
		s.limits = limits{b.config.ProjectTimeout, b.config.ProjectMemoryBytes, 32 << 20, 512 << 20}
		s.naming, s.shorten = b.projectNaming(request.Unit), strings.NewReplacer(b.config.Roots[0]+"/", "").Replace
	}
	err = errors.Join(os.Mkdir(s.dir, 0o700), os.Mkdir(filepath.Join(s.dir, "root"), 0o700), os.MkdirAll(s.sources, 0o700), os.Mkdir(s.path(outputDir), 0o700))
	for _, file := range sourceFiles(request) {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(s.path(file.Path)), 0o700), os.WriteFile(s.path(file.Path), []byte(file.Content), 0o600))
	}
	if err != nil {
		s.remove()
		return nil, fmt.Errorf("writing a request's files: %w", err)
	}
	return s, nil
}

// removeAbandoned clears the sources that a killed server left behind. No live request gets this old.
func removeAbandoned() {
	const abandonedAfter = 2 * time.Hour
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name())) // It may be another user's.
		}
	}
}

func sourceFiles(request backend.Request) []backend.File {
	if request.Unit != nil {
		return []backend.File{{Path: emptyFile}}
	}
	return append([]backend.File{{Path: backend.MainFile, Content: request.Source}}, request.Files...)
}

func (s *scratch) path(name string) string { return filepath.Join(s.sources, name) }

func (s *scratch) remove() { _ = os.RemoveAll(s.dir) } // Nothing more can be done about a failure.

// read returns a file that a program wrote, with the directory's random name hidden.
func (s *scratch) read(name string) (string, error) {
	content, err := os.ReadFile(s.path(name))
	return s.hideDir(string(content)), err
}

// tree is where a project.Mirror goes.
func (s *scratch) tree() string { return filepath.Join(s.dir, "work", "tree") }

func (s *scratch) hideDir(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, s.tree(), ""), s.sources, backend.WorkDir)
}

// execution is how a program ended, and what it printed.
type execution struct {
	exitCode            int
	timedOut, truncated bool
	output              []backend.Message
}

// confined runs a program with none of this process's environment, and returns its standard output and error.
func (s *scratch) confined(ctx context.Context, p *program, policy confine.Policy, spec proc.Spec) (ended proc.Result, streams [2][]byte, err error) {
	var logs [2]*os.File
	for i, stream := range []string{backend.Stdout, backend.Stderr} {
		if logs[i], err = os.Create(filepath.Join(s.dir, stream)); err != nil { //nolint:gosec // Our own directory.
			return ended, streams, err
		}
		defer func() { _ = logs[i].Close() }()
	}
	policy.Work, policy.Spare, policy.MaxFileBytes = filepath.Dir(s.sources), filepath.Join(s.dir, "root"), s.fileBytes
	spec.Env = append(spec.Env, "TMPDIR="+outputDir)
	if !strings.HasPrefix(p.path, "/usr/") { // Its helpers cannot find $ORIGIN without /proc.
		spec.Env = append(spec.Env, "LD_LIBRARY_PATH="+filepath.Join(p.prefix(), "lib"))
	}
	spec.Args, spec.Dir, spec.Stdout, spec.Stderr = append([]string{p.path}, spec.Args...), s.sources, logs[0], logs[1]
	spec.Timeout, spec.MemoryLimit = s.timeout, s.memoryBytes
	ended, err = s.backend.run(ctx, policy, spec)
	for i, log := range logs {
		var readErr error
		streams[i], readErr = io.ReadAll(io.NewSectionReader(log, 0, spec.OutputLimit))
		err = errors.Join(err, readErr)
	}
	return ended, streams, err
}

// execute runs a compiler or an analyzer, which may also read the trees in data.
func (s *scratch) execute(ctx context.Context, p *program, data []string, arguments ...string) (execution, error) {
	policy := p.policy()
	policy.Data = data
	ended, streams, err := s.confined(ctx, p, policy, proc.Spec{Args: arguments, OutputLimit: s.streamBytes})
	e := execution{exitCode: ended.ExitCode, timedOut: ended.Stopped == proc.StopTimeout}
	for i, stream := range []string{backend.Stdout, backend.Stderr} {
		e.truncated = e.truncated || int64(len(streams[i])) == s.streamBytes
		e.output = append(e.output, s.messages(stream, s.hideDir(string(streams[i])))...)
	}
	if ended.Stopped != "" {
		e.exitCode = -1
		e.output = append(e.output, backend.Message{Stream: backend.Stderr, Text: map[proc.Stop]string{
			proc.StopTimeout: fmt.Sprintf("Killed after %s (CE_LOCAL_TIMEOUT_SECONDS)", s.timeout),
			proc.StopMemory:  fmt.Sprintf("Killed for using over %d MiB of memory (CE_LOCAL_MEMORY_MIB)", s.memoryBytes>>20),
			proc.StopOutput:  fmt.Sprintf("Killed for printing over %d MiB", s.streamBytes>>20),
		}[ended.Stopped]})
	}
	return e, err
}

func (s *scratch) messages(stream, text string) []backend.Message {
	var messages []backend.Message
	for line := range strings.Lines(text) {
		message := s.naming.Message(stream, strings.TrimRight(line, "\r\n"))
		if quotesSource := strings.HasPrefix(line, " ") && strings.Contains(line, " | "); !quotesSource {
			message.Text = s.shorten(message.Text)
		}
		if message.Tag != nil {
			message.Tag.Text = s.shorten(message.Tag.Text)
		}
		messages = append(messages, message)
	}
	return messages
}

// aliasMainFile names files as Compiler Explorer does: the main source by its alias, and virtual ones by their paths.
func aliasMainFile(line string) string {
	return strings.TrimPrefix(mainFileMention().ReplaceAllString(line, "${1}"+backend.MainFileAlias+"${2}"), backend.WorkDir+"/")
}

var mainFileMention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s(])(?:` + backend.WorkDir + `/)?` + regexp.QuoteMeta(backend.MainFile) + `(:| |\.$)`)
})
