package tune

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// baseline is how the project used to differ from the working tree.
type baseline struct {
	project *project.Project
	// name is for a reader, and id stays the same for as long as the baseline does.
	name, id string
	// former has the earlier text of each file that has changed or is gone.
	former project.Contents
	// added are the files that it lacks.
	added []string
	// scripts are the configurations' as they were, if that is known, and script the build that it had, if that has changed.
	scripts project.Contents
	script  []byte
}

func newBaseline(p *project.Project, name, id string) *baseline {
	return &baseline{project: p, name: name, id: id, former: project.Contents{}}
}

func (b *baseline) nothingToVerify() error {
	return fault.Newf("no source or build file differs from %s, so there is nothing to verify", b.name).
		Next("Edit the sources first, or pass the git revision from before your change as baseline.")
}

// isBuildOutput reports what an earlier build left in the user's tree. A source there still counts, since it may be stale.
func (b *baseline) isBuildOutput(rel string) bool {
	path := filepath.Join(b.project.Root, rel)
	if project.IsCMakeState(path) || inplace.IsFreshProduct(path) || filepath.Ext(rel) == ".d" {
		return true
	}
	for dir := filepath.Dir(path); !project.IsSource(rel) && len(dir) > len(b.project.Root); dir = filepath.Dir(dir) {
		if project.Exists(filepath.Join(dir, "CMakeCache.txt")) || project.Exists(filepath.Join(dir, "meson-private")) {
			return true
		}
	}
	return false
}

func (b *baseline) addNew(rel string) {
	if !b.isBuildOutput(rel) {
		b.added = append(b.added, rel)
	}
}

func (b *baseline) addFormer(rel string, content []byte) {
	// A file that git no longer tracks may still be there.
	b.added = slices.DeleteFunc(b.added, func(added string) bool { return added == rel })
	if now, err := os.ReadFile(filepath.Join(b.project.Root, rel)); (err != nil || !bytes.Equal(now, content)) && !b.isBuildOutput(rel) {
		b.former[rel] = append([]byte{}, content...)
	}
}

// profiledBaseline is the project as it was when it was last profiled.
func profiledBaseline(p *project.Project, record *project.Record) (*baseline, error) {
	stage, tool := p.SourceStage(), "gather_data"
	if stage == project.SampleStage {
		tool = "profile_program"
	}
	b := newBaseline(p, "the sources of the last "+tool, record.Inputs.Digest())
	now, err := p.Inputs(nil)
	if err != nil {
		return nil, err
	}
	for _, rel := range record.Inputs.Differences(now) {
		if record.Inputs[rel] == "" {
			b.addNew(rel)
			continue
		}
		content, err := p.ProfiledInput(rel, record.Inputs[rel])
		if err != nil {
			return nil, err
		}
		b.addFormer(rel, content)
	}
	others := p.ProfiledOthers(stage)
	if others == nil {
		return b, nil
	}
	b.scripts = others
	isScript := func(rel string) bool { return strings.HasPrefix(rel, project.DirName+"/") }
	for rel, content := range others {
		if content != nil && !isScript(rel) {
			b.addFormer(rel, content)
		}
	}
	return b, p.WalkOthers(func(rel string, _ fs.DirEntry) error {
		if _, existed := others[rel]; !existed && !isScript(rel) {
			b.addNew(rel)
		}
		return nil
	})
}

const buildsVersion = 1

// baselineBuilds has the script that last built the baseline of each configuration, since git does not hold it.
type baselineBuilds struct {
	Version int                      `json:"format_version"`
	Configs map[string]baselineBuild `json:"configs"`
}

type baselineBuild struct {
	// For identifies the baseline and the run. Another run is another set-up, with a build of its own.
	For    string `json:"for"`
	Script []byte `json:"script"`
}

func (b *baseline) builds() (builds baselineBuilds, path string) {
	path = b.project.Private("baseline_builds.json")
	if project.ReadJSON(path, &builds) != nil || builds.Version != buildsVersion || builds.Configs == nil {
		builds = baselineBuilds{buildsVersion, map[string]baselineBuild{}}
	}
	return builds, path
}

func (b *baseline) setUp(config project.Config) string {
	return b.id + " " + project.HashFile(config.Execute)
}

func (b *baseline) rel(path string) string {
	rel, _ := b.project.Rel(path)
	return rel
}

// recallScript makes a change to the build script, such as a new flag, part of the change.
func (b *baseline) recallScript(config project.Config) {
	builds, _ := b.builds()
	script := b.scripts[b.rel(config.Compile)]
	if built := builds.Configs[config.Name]; built.For == b.setUp(config) {
		script = built.Script
	} else if script == nil && b.scripts[b.rel(config.Execute)] != nil {
		script = b.scripts[b.rel(b.project.ScriptPath("", project.CompileScript))]
	}
	if script != nil && project.Hash(script) != project.HashFile(config.Compile) {
		b.script = script
	}
}

func (b *baseline) rememberScript(config project.Config, chosen baselineForm) (err error) {
	script := chosen.Files[b.rel(config.Compile)]
	if script == nil {
		if script, err = os.ReadFile(config.Compile); err != nil {
			return err
		}
	}
	builds, path := b.builds()
	builds.Configs[config.Name] = baselineBuild{b.setUp(config), script}
	return project.WriteJSON(path, builds)
}

// baselineForm is one way to build the baseline.
type baselineForm struct {
	trial.Version
	warnings []string
}

// changed lists the files of the change. New ones that are neither sources nor build files are most often data or output.
func (f baselineForm) changed() []string {
	files := slices.Collect(maps.Keys(f.Files))
	for _, rel := range f.Hidden {
		if project.IsBuildFile(rel) || len(f.Files) == 0 {
			files = append(files, rel)
		}
	}
	slices.Sort(files)
	return files
}

// forms lists the ways to build the baseline, beginning with nothing but its own files. A
// project may need more, such as a makefile that was never committed, so later ones borrow more.
func (b *baseline) forms(config project.Config) (forms []baselineForm) {
	now, _ := os.ReadFile(config.Compile) // Without it every form fails.
	named := func(rel string) bool {
		return bytes.Contains(now, []byte(rel)) || project.IsBuildFile(rel) && filepath.Ext(rel) != ".mk" && filepath.Ext(rel) != ".cmake"
	}
	scripts := [][]byte{nil}
	if b.script != nil {
		scripts = [][]byte{b.script, nil}
	}
	for _, script := range scripts {
		lent := -1
		for _, lend := range []func(string) bool{
			func(string) bool { return false },
			func(rel string) bool { return !project.IsSource(rel) && named(rel) },
			func(rel string) bool { return !project.IsSource(rel) },
			func(string) bool { return true },
		} {
			form, borrowed := b.form(lend)
			if len(borrowed) == lent {
				continue
			}
			if lent = len(borrowed); lent > 0 {
				form.warnings = append(form.warnings, "The baseline works only with files that it lacks, so they are on both sides, and unchecked: "+
					strings.Join(borrowed[:min(lent, 5)], ", ")+".")
			}
			if script != nil {
				form.Files[b.rel(config.Compile)] = script
				form.warnings = append(form.warnings, "The build script has changed, so the baseline was built with the earlier one. To build both alike, pass build and baseline.")
			} else if b.script != nil {
				form.warnings = append(form.warnings, "The baseline no longer works with its earlier build script, so the change to that script is unchecked.")
			}
			forms = append(forms, form)
		}
	}
	return forms
}

func (b *baseline) form(lend func(rel string) bool) (form baselineForm, borrowed []string) {
	form.Version = trial.Version{Name: "the baseline", Files: maps.Clone(b.former), IDs: project.IDs{}}
	for _, rel := range slices.Sorted(slices.Values(b.added)) {
		switch {
		case lend(rel):
			borrowed = append(borrowed, rel)
		case project.IsSource(rel):
			form.Files[rel] = nil
		default: // Both sides run on the same data.
			form.Hidden = append(form.Hidden, rel)
		}
	}
	return form, borrowed
}
