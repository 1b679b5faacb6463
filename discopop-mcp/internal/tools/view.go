package tools

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/gather"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// queryCaches keeps what the read-only tools have parsed, until its files change. The zero value is ready.
type queryCaches struct {
	results     profile.Cache[*gathered]
	suggestions profile.Cache[*suggestionList]
	warnings    profile.Cache[string]
}

// gathered is what gather_data left in one project. Each part is read when a query first needs it.
type gathered struct {
	files    map[int]string
	filesErr error
	watched  []string // the files that all this comes from

	lazyProgram     lazy[*syntax.Program]
	lazyAnalysis    lazy[*loops.Analysis]
	lazyEffects     lazy[*effects.Index]
	lazyDependences lazy[[]effects.Dependence]
	lazyHotspots    lazy[[]profile.Hotspot]
	lazyDecisions   lazy[*profile.Decisions]
}

var resultFiles = append(review.Files(), profile.FileMappingFile, profile.HotspotsFile, profile.DecisionsFile,
	profile.SideEffectsFile, profile.StaticFile, profile.NodesFile, string(project.ProfilerStage), string(project.SampleStage))

// lazy holds a value from its first successful load on.
type lazy[T any] struct {
	mu     sync.Mutex
	loaded bool
	value  T
}

func (l *lazy[T]) get(load func() (T, error)) (value T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.loaded {
		l.value, err = load()
		l.loaded = err == nil
	}
	return l.value, err
}

// A view is a project as the read-only tools see it. It takes no lock, so it answers while a long call runs.
type view struct {
	*project.Project
	*gathered
	caches *queryCaches
}

func (s *Service) view(ctx context.Context, in projectInput) (*view, error) {
	p, err := s.open(ctx, in)
	if err != nil {
		return nil, err
	}
	loaded, err := s.queries.results.Watch(p.Dir, func() (*gathered, []string, error) {
		r := &gathered{watched: resultFiles}
		r.files, r.filesErr = p.Files()
		if p.Record(p.SourceStage()) == nil {
			// DiscoPoP's own tools keep no copy of the sources.
			r.watched = slices.AppendSeq(slices.Clip(resultFiles), maps.Values(r.files))
		}
		return r, r.watched, nil
	})
	return &view{p, loaded, &s.queries}, err
}

// lineRange is the lines that a query is about.
type lineRange struct {
	FilePath  string `json:"file_path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
}

// viewLines also returns the number of the file.
func (s *Service) viewLines(ctx context.Context, in projectInput, lines lineRange) (*view, int, error) {
	if lines.EndLine < lines.StartLine {
		return nil, 0, fault.Newf("end_line is before start_line").Next("Pass the first line as start_line.")
	}
	v, err := s.view(ctx, in)
	if err != nil {
		return nil, 0, err
	}
	file, err := v.file(lines.FilePath)
	return v, file, err
}

func (v *view) file(path string) (int, error) {
	if v.filesErr != nil {
		return 0, v.filesErr
	}
	resolved, found := v.Resolve(path), 0
	var known []string
	for id, file := range v.files {
		if file == resolved && (found == 0 || id < found) {
			found = id
		}
	}
	if found != 0 {
		return found, nil
	}
	for _, file := range v.files {
		rel, _ := v.Rel(file)
		known = append(known, rel)
	}
	slices.Sort(known)
	return 0, fault.Newf("file_path is not part of the profiled program, whose %d files include %s", len(known), strings.Join(firstOf(known, 10), ", ")).
		Next("Pass one of them, absolute or relative to project_path. For another file, call gather_data, which profiles the whole program.")
}

// optionalFile returns 0 for no path.
func (v *view) optionalFile(path string) (int, error) {
	if path == "" {
		return 0, v.filesErr
	}
	return v.file(path)
}

// fileLine is a place in any file.
type fileLine struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (v *view) fileLine(at profile.Location) fileLine { return fileLine{v.files[at.File], at.Line} }

func (v *view) source(file int) ([]byte, error) {
	return patch.ProfiledSource(v.Project, project.ProfilerStage, v.files[file])
}

// program returns the syntax trees. They only refine the answers, so a missing dump gives an empty program.
func (v *view) program() (*syntax.Program, error) {
	return v.lazyProgram.get(func() (*syntax.Program, error) {
		if v.filesErr != nil {
			return nil, v.filesErr
		}
		program, err := syntax.Load(v.Dir, v.files, v.source)
		if errors.Is(err, fs.ErrNotExist) {
			return &syntax.Program{Damaged: true}, nil
		}
		return program, err
	})
}

// sampled reports whether the verdicts and suggestions come from profile_program.
func (v *view) sampled() bool { return v.SourceStage() == project.SampleStage }

// verdicts returns our judgement of the loops, and a warning if some or all of it is lacking.
func (v *view) verdicts() (*loops.Analysis, string) {
	analysis, err := v.lazyAnalysis.get(func() (*loops.Analysis, error) {
		if v.sampled() {
			return suggestion.Analyze(v.Project)
		}
		program, err := v.program()
		if err != nil {
			return nil, err
		}
		return review.Analyze(v.Dir, v.files, program)
	})
	if err != nil {
		return &loops.Analysis{}, "The loops have no verdicts: " + err.Error()
	}
	return analysis, sentences(firstOf(analysis.Warnings, 3)...)
}

func (v *view) effects() (*effects.Index, error) {
	return v.lazyEffects.get(func() (*effects.Index, error) {
		program, err := v.program()
		if err != nil {
			return nil, err
		}
		return effects.Load(v.Dir, program)
	})
}

func (v *view) dependences() ([]effects.Dependence, error) {
	return v.lazyDependences.get(func() ([]effects.Dependence, error) {
		program, err := v.program()
		if err != nil {
			return nil, err
		}
		return effects.LoadDependences(v.Dir, program)
	})
}

func (v *view) hotspots() ([]profile.Hotspot, error) {
	return v.lazyHotspots.get(func() ([]profile.Hotspot, error) {
		if v.sampled() && !suggestion.AgreesWithSamples(v.Project, project.HotspotStage) {
			all, _, err := v.sampledHotspots()
			return all, err
		}
		return loadRankedHotspots(v.Dir)
	})
}

// decisions returns none, with a warning, if gather_data went on without the explorer.
func (v *view) decisions() (decisions *profile.Decisions, warning string, err error) {
	if v.sampled() && (!suggestion.AgreesWithSamples(v.Project, project.ProfilerStage) || !project.Exists(v.Path(profile.DecisionsFile))) {
		return &profile.Decisions{}, "", nil
	}
	decisions, err = v.lazyDecisions.get(func() (*profile.Decisions, error) { return profile.LoadDecisions(v.Dir) })
	if errors.Is(err, fs.ErrNotExist) {
		if record := v.Record(project.ExplorerStage); record != nil && record.Failure != "" {
			return &profile.Decisions{}, "DiscoPoP's explorer was skipped or did not finish, so only this server's verdicts are given.", nil
		}
	}
	return decisions, "", err
}

// drift warns that the sources are no longer as they were profiled, or returns "".
func (v *view) drift() string {
	warning, err := v.caches.warnings.Watch(v.Dir, func() (string, []string, error) {
		survey, err := gather.Look(v.Project)
		if err != nil {
			return "", nil, err
		}
		// A directory's stamp tells of a file that was added or replaced.
		watched := map[string]bool{v.Root: true, "patch_applicator/applied_suggestions.json": true, string(project.ProfilerStage): true, profile.DynamicFile: true, string(project.SampleStage): true}
		for rel := range survey.Inputs {
			watched[filepath.Join(v.Root, rel)], watched[filepath.Join(v.Root, filepath.Dir(rel))] = true, true
		}
		_ = filepath.WalkDir(v.Path("project", "configs"), func(path string, _ fs.DirEntry, _ error) error {
			watched[path] = true
			return nil
		})
		return survey.Warning(), slices.Collect(maps.Keys(watched)), nil
	})
	if err != nil {
		return "The sources could not be compared with the profile. Line numbers refer to them as they were profiled."
	}
	return warning
}
