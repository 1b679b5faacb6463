package tools

import "github.com/cppmcp/cpp-mcp/pkg/mcptool"

var projectArgument = mcptool.PromptArgument{Name: "project_path", Description: "The project's root"}

var prompts = []mcptool.Prompt{
	{
		Name: "parallelize", Description: "Make a C or C++ project faster with OpenMP, and prove it.",
		Arguments: []mcptool.PromptArgument{projectArgument},
		Template: "Make the program in {project_path} faster with OpenMP. Call get_project_status, and follow each answer's next_step. " +
			"Profile a tiny input, and tune on one that runs for a second or more. Then rewrite the hottest loop that is still serial, " +
			"going by explain_parallelization, and check the rewrite with verify_changes. " +
			"Report the measured speedup, the checks that ran, and any warnings.",
	},
	{
		Name: "check_my_changes", Description: "Check that edits keep a program's results, add no data race, and make it faster.",
		Arguments: []mcptool.PromptArgument{projectArgument, {Name: "baseline", Description: "The git revision to compare with", Default: "HEAD"}},
		Template: "Check my changes in {project_path} with verify_changes, against the baseline {baseline}. " +
			"If the project is not set up, get_project_status says what is missing. " +
			"Report the outcome and the speedup; if it is rejected, explain the reason and propose a fix.",
	},
}
