package tools

import "github.com/cppmcp/cpp-mcp/pkg/mcptool"

var projectArgument = mcptool.PromptArgument{Name: "project_path", Description: "The project's root"}

var prompts = []mcptool.Prompt{
	{
		Name: "parallelize", Description: "Make a C or C++ project faster with OpenMP, and prove it.",
		Arguments: []mcptool.PromptArgument{projectArgument},
		Template: "Make the program in {project_path} faster with OpenMP. Find out how it is built and run, and call profile_program " +
			"with a real input that runs for 1 to 20 s. Then call run_auto_tuning with apply=true, and follow each answer's next_step. Then rewrite the hottest loop that is still serial, " +
			"going by explain_parallelization, and check the rewrite with verify_changes. " +
			"Report the measured speedup, the checks that ran, and any warnings.",
	},
	{
		Name: "check_my_changes", Description: "Check that edits keep a program's results, add no data race, and make it faster.",
		Arguments: []mcptool.PromptArgument{projectArgument, {Name: "baseline", Description: "The git revision to compare with", Default: "HEAD"}},
		Template: "Check my changes in {project_path} with verify_changes, against the baseline {baseline}. " +
			"Pass build and run unless the project is set up, and also_run with inputs that reach every changed line. " +
			"Report the outcome and the speedup; if it is rejected, explain the reason and propose a fix.",
	},
}
