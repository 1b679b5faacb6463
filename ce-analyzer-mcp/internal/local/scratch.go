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
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

const (
	maxFileBytes   = 64 << 20
	maxStreamBytes = 1 << 20
	scratchPrefix  = "ce-analyzer-request-"
	// outputDir lies beside the sources, so that no virtual file can pose as a result.
	outputDir = "../out/"
)

// scratch is one request's directory. A program sees only its work subdirectory.
type scratch struct {
	backend *Backend
	dir     string
	// sources is the working directory of every program.
	sources string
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
	err = errors.Join(os.Mkdir(s.dir, 0o700), os.Mkdir(filepath.Join(s.dir, "root"), 0o700), os.MkdirAll(s.path(outputDir), 0o700))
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
	return append([]backend.File{{Path: backend.MainFile, Content: request.Source}}, request.Files...)
}

func (s *scratch) path(name string) string { return filepath.Join(s.sources, name) }

func (s *scratch) remove() { _ = os.RemoveAll(s.dir) } // Nothing more can be done about a failure.

// read returns a file that a program wrote, with the directory's random name hidden.
func (s *scratch) read(name string) (string, error) {
	content, err := os.ReadFile(s.path(name))
	return s.hideDir(string(content)), err
}

func (s *scratch) hideDir(text string) string {
	return strings.ReplaceAll(text, s.sources, backend.WorkDir)
}

// execution is how a program ended, and what it printed.
type execution struct {
	exitCode            int
	timedOut, truncated bool
	output              []backend.Message
}

// execute runs a program confined, with none of this process's environment.
func (s *scratch) execute(ctx context.Context, p *program, arguments ...string) (execution, error) {
	streams := []string{backend.Stdout, backend.Stderr}
	logs := make([]*os.File, len(streams))
	for i, stream := range streams {
		log, err := os.Create(filepath.Join(s.dir, stream)) //nolint:gosec // Our own directory.
		if err != nil {
			return execution{}, err
		}
		defer func() { _ = log.Close() }()
		logs[i] = log
	}
	policy, config := p.policy(), s.backend.config
	policy.Work, policy.Spare, policy.MaxFileBytes = filepath.Dir(s.sources), filepath.Join(s.dir, "root"), maxFileBytes
	environment := []string{"TMPDIR=" + outputDir}
	if !strings.HasPrefix(p.path, "/usr/") { // Its helpers cannot find $ORIGIN without /proc.
		environment = append(environment, "LD_LIBRARY_PATH="+filepath.Join(p.prefix(), "lib"))
	}
	ended, err := s.backend.run(ctx, policy, proc.Spec{
		Args: append([]string{p.path}, arguments...), Dir: s.sources, Env: environment, Stdout: logs[0], Stderr: logs[1],
		Timeout: config.Timeout, MemoryLimit: config.MemoryBytes, OutputLimit: maxStreamBytes,
	})
	e := execution{exitCode: ended.ExitCode, timedOut: ended.Stopped == proc.StopTimeout}
	for i, log := range logs {
		text, readErr := io.ReadAll(io.NewSectionReader(log, 0, maxStreamBytes))
		err, e.truncated = errors.Join(err, readErr), e.truncated || len(text) == maxStreamBytes
		e.add(streams[i], s.hideDir(string(text)))
	}
	if ended.Stopped != "" {
		e.exitCode = -1
		e.add(backend.Stderr, map[proc.Stop]string{
			proc.StopTimeout: fmt.Sprintf("Killed after %s (CE_LOCAL_TIMEOUT_SECONDS)", config.Timeout),
			proc.StopMemory:  fmt.Sprintf("Killed for using over %d MiB of memory (CE_LOCAL_MEMORY_MIB)", config.MemoryBytes>>20),
			proc.StopOutput:  "Killed for printing over 1 MiB",
		}[ended.Stopped])
	}
	return e, err
}

// add names files as Compiler Explorer does: the main source by its alias, and virtual ones by their paths.
func (e *execution) add(stream, text string) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if quotesSource := strings.HasPrefix(line, " ") && strings.Contains(line, " | "); !quotesSource {
			line = mainFileMention().ReplaceAllString(line, "${1}"+backend.MainFileAlias+"${2}")
			line = strings.TrimPrefix(line, backend.WorkDir+"/")
		}
		e.output = append(e.output, backend.NewMessage(stream, line))
	}
}

var mainFileMention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s(])(?:` + backend.WorkDir + `/)?` + regexp.QuoteMeta(backend.MainFile) + `(:| |\.$)`)
})
