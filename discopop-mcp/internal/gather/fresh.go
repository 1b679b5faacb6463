package gather

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
)

// DiscoPoP's applicator writes its record a moment before or after the sources.
const patchTimeSlack = 2 * time.Second

// Standing says whether a stage's results can be used.
type Standing struct {
	Done bool
	// Stale says why results that are done no longer describe the project.
	Stale string
}

// Current reports results that need no rerun.
func (s Standing) Current() bool { return s.Done && s.Stale == "" }

// Survey is a project's sources and results at one moment.
type Survey struct {
	Patches *patch.State
	// Inputs hashes the sources as they are without our patches.
	Inputs project.Manifest

	project *project.Project
}

// Look surveys a project. It writes nothing and needs no lock.
func Look(p *project.Project) (*Survey, error) {
	s := &Survey{Patches: patch.Load(p), project: p}
	var err error
	s.Inputs, err = p.Inputs(s.Patches.Bare())
	return s, err
}

// mainResult is the file whose presence shows that a stage ran to its end.
var mainResult = map[project.Stage]string{
	project.HotspotStage: profile.HotspotsFile, project.ProfilerStage: profile.DynamicFile, project.ExplorerStage: profile.PatternsFile,
	project.SampleStage: summary.PprofFile,
}

// Standing judges a stage by content, or by file times if DiscoPoP's own tools ran it.
func (s *Survey) Standing(stage project.Stage) Standing {
	p, record := s.project, s.project.Record(stage)
	made := project.ModTime(p.Path(mainResult[stage]))
	if stage == project.ExplorerStage {
		return s.explorerStanding(record, made)
	}
	switch {
	case made.IsZero() || record != nil && !record.Complete || record == nil && stage == project.SampleStage:
		return Standing{}
	case record == nil:
		return s.byTime(made)
	}
	// What the build generated in a copy may since have been generated in the project too.
	changed := slices.DeleteFunc(record.Inputs.Differences(s.Inputs), func(rel string) bool { return stage == project.SampleStage && record.Outputs[rel] != "" })
	// Results outlive a deleted configuration.
	if now, err := recipe(p, stage, record.Configs); err == nil {
		changed = append(changed, record.Recipe.Differences(now)...)
	}
	return Standing{Done: true, Stale: describeChanges(changed)}
}

// Suggestions says whether there are suggestions, from either route, and whether they fit the sources.
func (s *Survey) Suggestions() Standing {
	if suggestion.FromSamples(s.project) {
		return s.Standing(project.SampleStage)
	}
	return s.Standing(project.ExplorerStage)
}

// Renewer is the tool that made the suggestions, and renews them.
func (s *Survey) Renewer() string {
	if s.project.SourceStage() == project.SampleStage {
		return "profile_program"
	}
	return "gather_data"
}

func (s *Survey) explorerStanding(record *project.Record, made time.Time) Standing {
	p := s.project
	profiler, profiled := s.Standing(project.ProfilerStage), p.Record(project.ProfilerStage)
	switch {
	case !project.Exists(p.Path(patch.StoreDir)), record == nil && (made.IsZero() || profiled != nil), record != nil && !record.Complete:
		return Standing{}
	case !profiler.Done || !made.IsZero() && record == nil && made.Before(project.ModTime(p.Path(profile.DynamicFile))),
		record != nil && !maps.Equal(record.Recipe, explorerRecipe(p)):
		return Standing{Done: true, Stale: "the profile was replaced"}
	}
	return Standing{Done: true, Stale: profiler.Stale}
}

func (s *Survey) byTime(made time.Time) Standing {
	patched := patch.ChangedAt(s.project).Add(patchTimeSlack)
	targets := s.patchTargets()
	var changed []string
	// An unreadable tree has already failed Look.
	_ = s.project.WalkInputs(func(rel string, entry fs.DirEntry) error {
		at := project.ModTime(filepath.Join(s.project.Root, rel))
		byPatch := targets[rel] && at.Before(patched) && patched.Sub(at) < 2*patchTimeSlack
		if project.IsSource(entry.Name()) && at.After(made) && !byPatch {
			changed = append(changed, rel)
		}
		return nil
	})
	return Standing{Done: true, Stale: describeChanges(changed)}
}

// patchTargets are the files that applying or rolling back has touched, or may have.
func (s *Survey) patchTargets() map[string]bool {
	p, targets := s.project, map[string]bool{}
	if !patch.ChangedAt(p).After(project.ModTime(p.Path(patch.StoreDir))) {
		return targets
	}
	files, _ := p.Files() // Without these files nothing counts as patched.
	ids, _ := patch.IDs(p)
	for _, id := range ids {
		patches, _ := patch.Read(p, id)
		for _, file := range patches {
			rel, _ := p.Rel(files[file.FileID])
			targets[rel] = true
		}
	}
	return targets
}

func describeChanges(paths []string) string {
	const shown = 3
	switch {
	case len(paths) == 0:
		return ""
	case len(paths) > shown:
		return fmt.Sprintf("%s and %d more changed", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return strings.Join(paths, ", ") + " changed"
}

// Warning tells a reader of the profile that the sources have moved on. It is empty if they have not.
func (s *Survey) Warning() string {
	var parts []string
	if stale := s.Standing(s.project.SourceStage()).Stale; stale != "" {
		parts = append(parts, fmt.Sprintf("The profile is stale: %s. Call %s to renew it.", stale, s.Renewer()))
	} else if stale := s.Standing(project.ProfilerStage).Stale; stale != "" {
		parts = append(parts, fmt.Sprintf("DiscoPoP's part of the profile is stale: %s. gather_data renews it.", stale))
	}
	if applied := s.Patches.Applied; len(applied) > 0 {
		parts = append(parts, fmt.Sprintf("Suggestions %s are applied.", strings.Join(applied.Strings(), ", ")))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, " ") + " Line numbers refer to the sources as they were profiled."
}

// SourcesModified is the time of the newest source.
func (s *Survey) SourcesModified() (newest time.Time) {
	for rel := range s.Inputs {
		if at := project.ModTime(filepath.Join(s.project.Root, rel)); project.IsSource(rel) && at.After(newest) {
			newest = at
		}
	}
	return newest
}

// recipe hashes the scripts and settings that a stage uses for some configurations.
func recipe(p *project.Project, stage project.Stage, configs []string) (project.Manifest, error) {
	mode := project.Profiled
	switch stage {
	case project.HotspotStage:
		mode = project.Hotspots
	case project.SampleStage:
		mode, _, _ = p.PlainSettings() // Reading them again reports a failure.
	}
	settings, err := p.Settings(mode)
	if err != nil {
		return nil, err
	}
	manifest := project.Manifest{string(mode): project.Manifest(settings).Digest()}
	for _, name := range configs {
		config, err := p.Config(name)
		if err != nil {
			return nil, err
		}
		manifest["the build script of "+name] = project.HashFile(config.Compile)
		manifest[name+"/"+project.ExecuteScript] = project.HashFile(config.Execute)
	}
	return manifest, nil
}

// explorerRecipe identifies the profile that the explorer reads.
func explorerRecipe(p *project.Project) project.Manifest {
	if record := p.Record(project.ProfilerStage); record != nil {
		return project.Manifest{"profile": record.Outputs.Digest()}
	}
	return project.Manifest{"profile": project.HashFile(p.Path(profile.DynamicFile))}
}

// outputs hashes the result files in some directories under .discopop, without our own records.
func outputs(p *project.Project, dirs ...string) (project.Manifest, error) {
	manifest := project.Manifest{}
	for _, dir := range dirs {
		err := project.Walk(p.Path(dir), func(path string, entry fs.DirEntry) error {
			if rel, _ := project.Within(p.Dir, path); !strings.HasPrefix(entry.Name(), "mcp_") && !strings.Contains(rel, "/mcp_") {
				manifest[rel] = project.HashFile(path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return manifest, nil
}

// reusable is gather_data's test for skipping a stage: current, made with these configurations, and undamaged.
func (s *Survey) reusable(stage project.Stage, configs []string) bool {
	p, record := s.project, s.project.Record(stage)
	if !s.Standing(stage).Current() {
		return false
	}
	if record == nil {
		return readable(p, stage, configs)
	}
	for rel, hash := range record.Outputs {
		if project.HashFile(p.Path(rel)) != hash {
			return false
		}
	}
	if stage == project.ProfilerStage {
		for rel, hash := range record.Inputs {
			if _, err := p.ProfiledInput(rel, hash); err != nil {
				return false
			}
		}
	}
	if stage == project.ExplorerStage {
		// The export knows its profile by a file time, which a copy of the project may have lost.
		_, err := profile.LoadExport(p.Dir)
		return suggestion.CheckOwn(p) == nil && (err == nil || record.Outputs[profile.SideEffectsFile] == "")
	}
	return sameSet(record.Configs, configs)
}

// readable checks results that have no record, by parsing them.
func readable(p *project.Project, stage project.Stage, configs []string) bool {
	ok := func(_ any, err error) bool { return err == nil }
	switch stage {
	case project.HotspotStage:
		var profiled []string
		return project.ReadJSON(p.Path(profiledConfigsFile), &profiled) == nil && sameSet(profiled, configs) && ok(profile.LoadHotspots(p.Dir))
	case project.ProfilerStage:
		return ok(profile.ScanDynamic(p.Dir, func(profile.Dependence) {})) && ok(profile.LoadInstructions(p.Dir)) &&
			profile.ScanNodes(p.Dir, func(profile.Node) {}) == nil
	default:
		return ok(profile.LoadPatterns(p.Dir)) && ok(profile.LoadDecisions(p.Dir)) && ok(profile.LoadExport(p.Dir))
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
