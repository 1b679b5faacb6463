package project

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects so.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// Git runs git, confined so that it reads only the directories in readable, and returns what it printed.
// A repository's configuration can name programs and servers, so it must never run unconfined.
type Git func(ctx context.Context, readable []string, input string, arguments ...string) ([]byte, error)

// GitError is what a Git that did not succeed said.
type GitError string

func (e GitError) Error() string { return "git: " + string(e) }

type repository struct {
	top, gitDir string
	readable    []string
	git         Git
}

// Commit is a revision of the repository that holds a file.
type Commit struct {
	// ID is the commit's full hash.
	ID   string
	name string
	repo *repository
}

// FindCommit looks up a revision in the repository that holds file.
func (r Roots) FindCommit(ctx context.Context, git Git, file, revision string) (*Commit, error) {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		repo, err := r.openRepository(dir, git)
		if err != nil {
			return nil, err
		}
		id, err := repo.run(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
		commit := &Commit{ID: string(bytes.TrimSpace(id)), name: revision, repo: repo}
		if failure, ok := errors.AsType[GitError](err); ok && failure == "" { // With --quiet, it says nothing of an unknown name.
			return nil, fault.Newf("the repository has no revision %q", revision).Next("Pass HEAD, HEAD~1, a branch, a tag or a commit's hash.")
		}
		return commit, commit.explain(err)
	}
	return nil, fault.Newf("revision needs a git repository, and path is in none").Next("Give this case the earlier text as source instead.")
}

// openRepository accepts a git directory outside the roots only if it belongs to this checkout.
// Otherwise a .git file in the project could show any repository on the machine.
func (r Roots) openRepository(top string, git Git) (*repository, error) {
	dotGit := filepath.Join(top, ".git")
	gitDir, err := filepath.EvalSymlinks(dotGit)
	if pointer, ok := strings.CutPrefix(readLine(dotGit), "gitdir: "); ok {
		gitDir, err = filepath.EvalSymlinks(join(top, pointer))
	}
	// A linked worktree's directory lies in its repository's, and names the worktree.
	common := gitDir
	if back, _ := filepath.EvalSymlinks(join(gitDir, readLine(filepath.Join(gitDir, "gitdir")))); back == dotGit && filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
		common = filepath.Dir(filepath.Dir(gitDir))
	}
	belongs := r.Of(gitDir) != "" || common != gitDir
	for dir := top; !belongs && dir != filepath.Dir(dir); dir = filepath.Dir(dir) { // Its own, or a submodule's in that of its parent.
		belongs = within(filepath.Join(dir, ".git"), gitDir) && (dir == top || strings.Contains(gitDir[len(dir):], "/modules/"))
	}
	if err != nil || !belongs {
		return nil, fault.Newf("the project's .git leads to no repository of its own inside the project roots").
			Next("Give this case the earlier text as source instead, or ask the user to add the repository as a --project-root.")
	}
	return &repository{top: top, gitDir: gitDir, readable: []string{common}, git: git}, nil
}

// readLine returns the first line of a small regular file, or "".
func readLine(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	text, _ := os.ReadFile(path) //nolint:gosec // It is only compared, or followed and then checked.
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}

func (repo *repository) run(ctx context.Context, input string, arguments ...string) ([]byte, error) {
	return repo.git(ctx, repo.readable, input, append([]string{"--git-dir=" + repo.gitDir, "--work-tree=.", "-c", "core.fsmonitor=false"}, arguments...)...)
}

// blob is a file as a commit has it. Its id is empty if the commit lacks a file that git tracks now.
type blob struct {
	repo   *repository
	id     string
	isLink bool
}

// listFiles adds a commit's files in the roots, and those of its submodules that are checked out.
func (r Roots) listFiles(ctx context.Context, repo *repository, commit string, files map[string]blob) error {
	tracked, err := repo.run(ctx, "", "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	tree, err := repo.run(ctx, "", "ls-tree", "-z", "-r", "--full-tree", commit)
	if err != nil {
		return err
	}
	for i, list := range [][]byte{tracked, tree} {
		for record := range strings.SplitSeq(string(list), "\x00") {
			head, name, _ := strings.Cut(record, "\t")
			fields, path := strings.Fields(head), filepath.Join(repo.top, name)
			if len(fields) != 3 || !filepath.IsLocal(name) || path == repo.top || r.Of(filepath.Dir(path)) == "" {
				continue
			}
			switch isSubmodule := fields[0] == "160000"; {
			case !isSubmodule && i == 0:
				files[path] = blob{}
			case !isSubmodule:
				files[path] = blob{repo, fields[2], fields[0] == "120000"}
			case i == 1:
				// The files of one that cannot be read are reported as having no revision.
				if resolved, _ := r.Resolve(path); resolved != path {
					continue
				}
				if inner, err := r.openRepository(path, repo.git); err == nil && r.listFiles(ctx, inner, fields[2], files) != nil && ctx.Err() != nil {
					return ctx.Err()
				}
			}
		}
	}
	return nil
}

func (b blob) holds(content []byte) bool {
	hash := sha1.New() //nolint:gosec // Git names its objects so.
	if len(b.id) == 2*sha256.Size {
		hash = sha256.New()
	}
	_, _ = io.WriteString(hash, "blob "+strconv.Itoa(len(content))+"\x00") // A hash never fails.
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)) == b.id
}

// readBlobs returns the content of each blob by its id. One that the repository lacks is left out.
func readBlobs(ctx context.Context, blobs []blob) (map[string][]byte, error) {
	wanted, contents := map[*repository][]string{}, map[string][]byte{}
	for _, b := range blobs {
		if b.id != "" {
			wanted[b.repo] = append(wanted[b.repo], b.id)
		}
	}
	for repo, ids := range wanted {
		output, err := repo.run(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch")
		if err != nil {
			return nil, err
		}
		for len(output) > 0 {
			head, rest, _ := bytes.Cut(output, []byte("\n"))
			var id string
			var size int
			if _, err := fmt.Sscanf(string(head), "%s blob %d", &id, &size); err == nil && size >= 0 && size < len(rest) {
				contents[id], rest = rest[:size], rest[size+1:]
			}
			output = rest
		}
	}
	return contents, nil
}

// explain turns git's failure into words for the caller.
func (c *Commit) explain(err error) error {
	if _, failed := errors.AsType[GitError](err); !failed {
		return err
	}
	reason, _ := sanitize.Truncate(sanitize.Line(err.Error()), 300)
	return fault.Newf("the files of revision %q could not be read (%s)", c.name, reason).
		Next("git runs without a network and sees only this repository. In a partial clone, check the revision out once; or give this case the earlier text as source.")
}
