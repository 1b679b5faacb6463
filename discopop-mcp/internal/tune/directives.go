package tune

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial"
)

// reviewDirectives is a [trial.Reviewer] that applies the loop rules.
func reviewDirectives(ctx context.Context, root string, calls compiler.Log, files []string) (found []trial.Violation, err error) {
	llvm, err := toolchain.FindLLVM()
	if err != nil {
		return nil, err
	}
	request := syntax.Request{Clang: llvm.Clang, Build: calls, Root: root, Home: root}
	for _, rel := range files {
		request.Want = append(request.Want, evidence.Place{File: filepath.Join(root, rel)})
	}
	program, err := syntax.Parse(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, v := range loops.CheckDirectives(program) {
		rel, _ := project.Within(root, v.Loop.File)
		loop := trial.Line{File: rel, Line: v.Loop.Line}
		text := fmt.Sprintf("`#pragma omp %s` is wrong for the loop at %s. %s", v.Directive, loop, v.Text)
		found = append(found, trial.Violation{Loop: loop, Variable: v.Variable, Text: text})
	}
	if len(found) == 0 && len(program.Warnings) > 0 {
		return nil, errors.New(program.Warnings[0])
	}
	return found, nil
}
