package tools

import "github.com/cppmcp/cpp-mcp/pkg/mcptool"

func prompts(inProject bool) []mcptool.Prompt {
	input := "Read the file. Pass its text as source, the headers that it needs as files, and the flags as compiler_arguments."
	edit := "two cases, the second with the edited source"
	if inProject {
		input = "Pass the file as path. The project's own flags are used, and compiler_arguments adds to them."
		edit = `two cases, the first with revision "HEAD"`
	}
	return []mcptool.Prompt{{
		Name:        "vectorize_loop",
		Description: "Find out why a loop is not vectorized, and check a fix.",
		Arguments: []mcptool.PromptArgument{
			{Name: "loop", Description: "Where the loop is, such as src/blur.cpp:42."},
			{Name: "flags", Description: "The compiler flags of the real build.", Default: "-O3"},
		},
		Template: `Find out whether the loop at {loop} is vectorized with {flags}, and if not, why.
1. Call compile_cpp with optimization_pass "vectorize" and optimization_line set to the loop's line. ` + input + `
2. If the loop was missed, make the smallest edit that removes the stated reason. Say so if it changes results, as reordering floating-point sums does.
3. Call compare_cpp with function set and ` + edit + `. Report the vector instructions before and after.
Assembly does not show speed: time the program before you claim any.`,
	}, {
		Name:        "check_codegen",
		Description: "See what an edit or a flag changes in one function's assembly.",
		Arguments: []mcptool.PromptArgument{
			{Name: "function", Description: "The function's name."},
			{Name: "change", Description: "What to compare.", Default: "-O2 against -O3"},
		},
		Template: `Show what this does to the code generated for {function}: {change}.
Call compare_cpp on the file that defines it, with function set and ignore_label_numbers true. ` + input + ` For an edit, use ` + edit + `.
Report the counts of instructions, calls, branches and vector instructions, and explain the diff in a few sentences. Make no claim about speed without timing the program.`,
	}}
}
