package tune

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// Git's modes for what is no plain file.
const (
	absentMode    = "000000"
	linkMode      = "120000"
	submoduleMode = "160000"
)

// committedBaseline is the project as a git revision has it.
func committedBaseline(ctx context.Context, p *project.Project, revision string) (*baseline, error) {
	commit, err := git(ctx, p.Root, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fault.Newf("there is no baseline: the project is in no git repository that has this revision").Because(err).
			Next("Pass a revision that exists as baseline; or commit, or call profile_program, before you edit.")
	}
	b := newBaseline(p, "git revision "+revision, strings.TrimSpace(string(commit)))
	return b, b.addRepository(ctx, ".", b.id)
}

// addRepository adds how the work tree at dir, which is relative to the root, differs from a commit.
func (b *baseline) addRepository(ctx context.Context, dir, commit string) error {
	top := filepath.Join(b.project.Root, dir)
	untracked, err := git(ctx, top, "ls-files", "--others", "--exclude-standard", "--exclude="+project.DirName, "-z")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(untracked), "\x00") {
		if name != "" && !strings.HasSuffix(name, "/") { // The second is a repository of its own, with no revision to go by.
			b.addNew(filepath.Join(dir, name))
		}
	}
	changes, err := git(ctx, top, "diff", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--relative", "-z", commit, "--", ".")
	if err != nil {
		return err
	}
	fields := strings.Split(string(changes), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		var oldMode, newMode, oldObject string
		if _, err := fmt.Sscanf(fields[i], ":%s %s %s", &oldMode, &newMode, &oldObject); err != nil {
			return fmt.Errorf("reading git diff: %w", err)
		}
		name, rel := fields[i+1], filepath.Join(dir, fields[i+1])
		switch {
		case oldMode == submoduleMode && project.Exists(filepath.Join(top, name, ".git")):
			err = b.addRepository(ctx, rel, oldObject)
		case oldMode == submoduleMode, newMode == submoduleMode, strings.Contains("/"+rel, "/"+project.DirName+"/"):
		case oldMode == absentMode:
			b.addNew(rel)
		default:
			var content []byte
			content, err = committedFile(ctx, top, commit, name, oldMode == linkMode)
			b.addFormer(rel, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// committedFile gives a link's content as that of the file which it named.
func committedFile(ctx context.Context, dir, commit, name string, isLink bool) ([]byte, error) {
	content, err := git(ctx, dir, "cat-file", "--filters", commit+":./"+name)
	if err != nil || !isLink {
		return content, err
	}
	return committedFile(ctx, dir, commit, filepath.Join(filepath.Dir(name), string(content)), false)
}

func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	stdout := bytes.NewBuffer([]byte{})
	var stderr proc.Tail
	result, err := proc.Run(ctx, proc.Spec{
		Args: append([]string{"git", "--no-optional-locks"}, args...), Dir: dir, Env: os.Environ(), Stdout: stdout, Stderr: &stderr, Timeout: time.Minute,
	})
	if err == nil && !result.OK() {
		err = fault.Newf("git %s failed: %s", args[0], sanitize.Tail(stderr.String(), 300)).Next("Fix the repository, then call again.")
	}
	return stdout.Bytes(), err
}
