package tune

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
)

// Verification is the verdict on the working tree.
type Verification struct {
	Verdict
	// Baseline says what it was compared with.
	Baseline string
	Changed  []string
}

// Edit says what the working tree is compared with.
type Edit struct {
	// Revision is git's. Without one the baseline is the sources as last profiled, else HEAD.
	Revision string
	// SameBuild builds the baseline with the present script, even if that has changed.
	SameBuild bool
}

// Verify judges the working tree. The caller holds the project's lock.
func Verify(ctx context.Context, host script.Host, p *project.Project, request Request, edit Edit) (Verification, error) {
	s, err := begin(host, p, request)
	if err != nil {
		return Verification{}, err
	}
	var b *baseline
	if record := p.Record(p.SourceStage()); edit.Revision == "" && record != nil && record.Complete {
		b, err = profiledBaseline(p, record)
	} else {
		b, err = committedBaseline(ctx, p, cmp.Or(edit.Revision, "HEAD"))
	}
	if err != nil {
		return Verification{}, err
	}
	config, _ := p.Config(request.Config) // begin has read it.
	if !edit.SameBuild {
		b.recallScript(config)
	}
	ctx, cancel := runner.WithTimeLimit(ctx, request.Timeout)
	defer cancel()
	s.review = reviewDirectives
	chosen, err := s.openFirst(ctx, b, config)
	if err != nil {
		return Verification{}, err
	}
	if err := b.rememberScript(config, chosen); err != nil {
		return Verification{}, err
	}
	// Its runs are recorded as those of the applied suggestions, which is what the tree holds.
	working := trial.Version{Name: "the working tree", Files: project.Contents{}, IDs: append(project.IDs{}, s.survey.Patches.Applied...)}
	for rel := range chosen.Files {
		working.Files[rel], _ = os.ReadFile(filepath.Join(p.Root, rel)) // A file that is gone has no content.
	}
	r := Verification{Baseline: b.name, Changed: chosen.changed()}
	if len(chosen.Files) == 0 {
		// Only new files differ, and most likely they are the program's own output.
		if same, err := s.engine.SameProgram(ctx, working); same || err != nil {
			return r, cmp.Or(s.inTime(ctx, err), b.nothingToVerify())
		}
	}
	r.Verdict, err = s.judge(ctx, working)
	r.Warnings = append(r.Warnings, chosen.warnings...)
	return r, err
}

// openFirst opens the engine on the first form of the baseline that works.
func (s *session) openFirst(ctx context.Context, b *baseline, config project.Config) (chosen baselineForm, err error) {
	for _, chosen = range b.forms(config) {
		if len(chosen.Files)+len(chosen.Hidden) == 0 {
			return chosen, b.nothingToVerify()
		}
		if err = s.open(ctx, chosen.Version, false); err == nil || ctx.Err() != nil {
			break
		}
	}
	return chosen, err
}
