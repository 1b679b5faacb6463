package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// answer is verify_changes'. An error has the outcome "error".
type answer struct {
	Outcome, Reason, Message string
	text                     string
}

// Hooks of an archive can commit with this function.
const commitFunction = `commit() { git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm step; }; `

func shell(ctx context.Context, dir, server, script string) error {
	cmd := exec.CommandContext(ctx, "bash", "-ec", commitFunction+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SERVER="+server)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return nil
}

// verify commits the program in dir, makes the edit, and asks the server about it.
func (e edit) verify(ctx context.Context, server, dir string) (a answer, err error) {
	if err := e.writeProgram(dir); err != nil {
		return a, err
	}
	if err := shell(ctx, dir, server, e.field("before-commit")+"\ncommit\n"+e.field("before-edit")); err != nil {
		return a, err
	}
	for _, r := range e.replacements {
		if err := r.apply(dir); err != nil {
			return a, err
		}
	}
	if err := shell(ctx, dir, server, e.field("after-edit")); err != nil {
		return a, err
	}
	arguments, err := json.Marshal(struct {
		Project string   `json:"project_path"`
		Build   string   `json:"build,omitempty"`
		Run     string   `json:"run,omitempty"`
		AlsoRun []string `json:"also_run,omitempty"`
		CC      string   `json:"base_cc,omitempty"`
		CXX     string   `json:"base_cxx,omitempty"`
		Threads int      `json:"threads"`
	}{dir, e.field("build"), e.field("run"), e.fields["also-run"], e.field("base-cc"), e.field("base-cxx"), 2})
	if err != nil {
		return a, err
	}
	cmd := exec.CommandContext(ctx, "bash", "-ec", e.field("limit")+"\n"+`exec "$@"`, "bash", server, "call", "verify_changes", string(arguments))
	out, runErr := cmd.Output()
	a = answer{Outcome: "error", text: string(out)}
	if err := json.Unmarshal(out, &a); err != nil {
		return a, fmt.Errorf("%w (%w) in %s", err, runErr, out)
	}
	return a, nil
}
