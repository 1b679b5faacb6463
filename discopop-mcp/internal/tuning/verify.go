package tuning

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// Verification is the verdict on the working tree.
type Verification struct {
	Verdict
	// Baseline says what it was compared with.
	Baseline string
	Changed  []string
}

// Verify judges the working tree against a git revision, or for the empty one against
// the sources of the last gather_data, else HEAD. The caller holds the project's lock.
func Verify(ctx context.Context, host script.Host, p *project.Project, request Request, revision string) (Verification, error) {
	s, err := begin(host, p, request)
	if err != nil {
		return Verification{}, err
	}
	var r Verification
	var former project.Contents
	if record := p.Record(project.ProfilerStage); revision == "" && record != nil && record.Complete {
		r.Baseline = "the sources of the last gather_data"
		former, err = profiledFiles(p, record)
	} else {
		if revision == "" {
			revision = "HEAD"
		}
		r.Baseline = "git revision " + revision
		former, err = committedFiles(ctx, p, revision)
	}
	if err != nil {
		return r, err
	}
	working := trial.Version{Name: "the working tree", Files: project.Contents{}}
	for rel, content := range former {
		if now, _ := os.ReadFile(filepath.Join(p.Root, rel)); bytes.Equal(now, content) && (now == nil) == (content == nil) {
			delete(former, rel)
		} else {
			working.Files[rel] = now
		}
	}
	if r.Changed = slices.Sorted(maps.Keys(former)); len(r.Changed) == 0 {
		return r, fault.Newf("no source or build file differs from %s, so there is nothing to verify", r.Baseline).
			Next("Edit the sources first, or pass the git revision from before your change as baseline.")
	}
	// Its runs are recorded as those of the applied suggestions, which is what the tree holds.
	working.IDs = append(project.IDs{}, s.survey.Patches.Applied...)
	ctx, cancel := runner.WithTimeLimit(ctx, request.Timeout)
	defer cancel()
	if err := s.open(ctx, trial.Version{Name: "the baseline", Files: former, IDs: project.IDs{}}, false); err != nil {
		return r, err
	}
	r.Verdict, err = s.judge(ctx, working)
	return r, err
}

// profiledFiles returns the profiled text of each input that has changed; nil for one that is new.
func profiledFiles(p *project.Project, record *project.Record) (project.Contents, error) {
	now, err := p.Inputs(nil)
	if err != nil {
		return nil, err
	}
	former := project.Contents{}
	for _, rel := range record.Inputs.Differences(now) {
		if former[rel] = nil; record.Inputs[rel] != "" {
			if former[rel], err = p.ProfiledInput(rel, record.Inputs[rel]); err != nil {
				return nil, err
			}
		}
	}
	return former, nil
}

// committedFiles returns a revision's text of each input that git finds changed; nil for one that it lacks.
func committedFiles(ctx context.Context, p *project.Project, revision string) (project.Contents, error) {
	commit, err := git(ctx, p, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fault.Newf("there is no baseline: the project is in no git repository that has this revision").Because(err).
			Next("Pass a revision that exists as baseline; or commit, or call gather_data, before you edit.")
	}
	revision = strings.TrimSpace(string(commit))
	changes, err := git(ctx, p, "diff", "--name-status", "--no-renames", "--relative", "-z", revision, "--", ".")
	if err != nil {
		return nil, err
	}
	untracked, err := git(ctx, p, "ls-files", "--others", "--exclude-standard", "--exclude="+project.DirName, "-z")
	if err != nil {
		return nil, err
	}
	isInput := func(rel string) bool {
		path := filepath.Join(p.Root, rel)
		return (project.IsSource(rel) || project.IsBuildFile(rel)) && !project.IsCMakeState(path) && !strings.Contains("/"+rel, "/"+project.DirName+"/")
	}
	former := project.Contents{}
	for rel := range strings.SplitSeq(string(untracked), "\x00") {
		// A script that is not committed, such as one that runs the program, serves both sides.
		if isInput(rel) && project.IsSource(rel) {
			former[rel] = nil
		}
	}
	fields := strings.Split(string(changes), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		if status, rel := fields[i], fields[i+1]; isInput(rel) {
			if former[rel] = nil; status != "A" {
				if former[rel], err = git(ctx, p, "cat-file", "--filters", revision+":./"+rel); err != nil {
					return nil, err
				}
			}
		}
	}
	return former, nil
}

func git(ctx context.Context, p *project.Project, args ...string) ([]byte, error) {
	stdout := bytes.NewBuffer([]byte{})
	var stderr proc.Tail
	result, err := proc.Run(ctx, proc.Spec{
		Args: append([]string{"git", "--no-optional-locks"}, args...), Dir: p.Root, Env: os.Environ(), Stdout: stdout, Stderr: &stderr, Timeout: time.Minute,
	})
	if err == nil && !result.OK() {
		err = fault.Newf("git %s failed: %s", args[0], sanitize.Tail(stderr.String(), 300)).Next("Mend the repository, then call again.")
	}
	return stdout.Bytes(), err
}
