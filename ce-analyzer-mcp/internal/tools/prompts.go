package tools

import "github.com/cppmcp/cpp-mcp/pkg/mcptool"

var prompts = []mcptool.Prompt{{
	Name:        "vectorize_loop",
	Description: "Find out why a loop is not vectorized, and check a fix.",
	Arguments: []mcptool.PromptArgument{
		{Name: "loop", Description: "Where the loop is, such as src/blur.cpp:42."},
		{Name: "flags", Description: "The compiler flags of the real build.", Default: "-O3"},
	},
	Template: `Find out whether the loop at {loop} is vectorized with {flags}, and if not, why.
1. Read the file. Call compile_cpp with its text as source, the headers that it needs as files, those flags, optimization_pass "vectorize" and optimization_line set to the loop's line.
2. If the loop was missed, make the smallest edit that removes the stated reason. Say so if it changes results, as reordering floating-point sums does.
3. Call compare_cpp with function set and two cases, the second with the edited source, and report the vector instructions before and after.
Assembly does not show speed: time the program before you claim any.`,
}, {
	Name:        "check_codegen",
	Description: "See what an edit or a flag changes in one function's assembly.",
	Arguments: []mcptool.PromptArgument{
		{Name: "function", Description: "The function's name."},
		{Name: "change", Description: "What to compare.", Default: "-O2 against -O3"},
	},
	Template: `Show what this does to the code generated for {function}: {change}.
Read the file that defines it. Call compare_cpp with its text as source, function set, ignore_label_numbers true, and one case for each side; a case may have its own source.
Report the counts of instructions, calls, branches and vector instructions, and explain the diff in a few sentences. Make no claim about speed without timing the program.`,
}}
