package listing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Loop is a cycle in a function's control flow.
type Loop struct {
	Function string
	// Body holds the loop's instructions in the listing's order, those of inner loops included.
	Body []backend.Line
	// Straight says that every iteration runs each instruction of Body once.
	Straight bool
	// SourceLine is the line of the main source that the loop's closing branch comes from, or 0.
	SourceLine int
	// own holds the instructions that are in no inner loop.
	own []backend.Line
}

// block is a run of instructions that is entered at the top and left at the bottom.
type block struct {
	lines []backend.Line
	next  []int
}

func buildBlocks(code []backend.Line) []block {
	blocks := []block{{}}
	labels, targets := map[string]int{}, map[int]string{}
	startBlock := func(fallsIn bool) {
		if fallsIn {
			blocks[len(blocks)-1].next = append(blocks[len(blocks)-1].next, len(blocks))
		}
		blocks = append(blocks, block{})
	}
	for _, line := range code {
		if label, ok := definedLabel(line.Text); ok {
			startBlock(isLocal(label))
			labels[label] = len(blocks) - 1
		} else if in, ok := parseInstruction(line.Text); ok {
			last := len(blocks) - 1
			blocks[last].lines = append(blocks[last].lines, line)
			if f := in.flow(); f >= branches {
				targets[last] = in.target()
				startBlock(f == branches)
			}
		}
	}
	for from, target := range targets {
		if to, ok := labels[target]; ok {
			blocks[from].next = append(blocks[from].next, to)
		} else if last := blocks[from].lines; strings.Contains(last[len(last)-1].Text, "*") {
			blocks[from].next = append(blocks[from].next, switchTargets(code, labels)...)
		}
	}
	return blocks
}

// switchTargets lists the blocks that a jump table could lead to: those whose label no instruction names.
func switchTargets(code []backend.Line, labels map[string]int) []int {
	named := map[string]bool{}
	for _, line := range code {
		if in, ok := parseInstruction(line.Text); ok {
			named[in.target()] = true
		}
	}
	var targets []int
	for label, index := range labels {
		if isLocal(label) && !named[label] {
			targets = append(targets, index)
		}
	}
	slices.Sort(targets)
	return targets
}

// Loops finds a function's loops at every depth. A backward branch alone is no
// evidence of one: compilers also use them to return from rarely taken paths.
func (l *Listing) Loops(f *Function) []Loop {
	blocks := buildBlocks(l.Code(f))
	all := make([]int, len(blocks))
	for i := range all {
		all[i] = i
	}
	var loops []Loop
	// nest adds the loops within members, and returns the blocks that they hold.
	var nest func(members []int) map[int]bool
	nest = func(members []int) map[int]bool {
		looping := map[int]bool{}
		for _, cycle := range cycles(blocks, members) {
			head := header(blocks, cycle)
			inner := nest(slices.DeleteFunc(slices.Clone(cycle), func(b int) bool { return b == head }))
			loop, edges := Loop{Function: f.Signature}, 0
			for _, b := range cycle {
				looping[b] = true
				loop.Body = append(loop.Body, blocks[b].lines...)
				if !inner[b] {
					loop.own = append(loop.own, blocks[b].lines...)
				}
				for _, next := range blocks[b].next {
					if _, within := slices.BinarySearch(cycle, next); within {
						edges++
					} else if lines := blocks[b].lines; !inner[b] && len(lines) > 0 {
						loop.SourceLine = cmp.Or(lines[len(lines)-1].Source.MainLine(), loop.SourceLine)
					}
				}
			}
			loop.Straight = edges == len(cycle)
			loops = append(loops, loop)
		}
		return looping
	}
	nest(all)
	return loops
}

// header is the block through which control enters a cycle.
func header(blocks []block, cycle []int) int {
	for from, b := range blocks {
		if _, within := slices.BinarySearch(cycle, from); within {
			continue
		}
		for _, next := range b.next {
			if _, within := slices.BinarySearch(cycle, next); within {
				return next
			}
		}
	}
	return cycle[0]
}

// cycles returns the strongly connected components among members that hold a cycle, each sorted (Tarjan).
func cycles(blocks []block, members []int) [][]int {
	const done = 1 << 30
	low := make(map[int]int, len(members))
	var stack []int
	var found [][]int
	var visit func(b int)
	visit = func(b int) {
		stack = append(stack, b)
		depth := len(stack)
		low[b] = depth
		for _, next := range blocks[b].next {
			if _, within := slices.BinarySearch(members, next); within {
				if low[next] == 0 {
					visit(next)
				}
				low[b] = min(low[b], low[next])
			}
		}
		if low[b] < depth {
			return
		}
		component := slices.Sorted(slices.Values(stack[depth-1:]))
		stack = stack[:depth-1]
		for _, member := range component {
			low[member] = done
		}
		if len(component) > 1 || slices.Contains(blocks[b].next, b) {
			found = append(found, component)
		}
	}
	for _, b := range members {
		if low[b] == 0 {
			visit(b)
		}
	}
	return found
}

// LoopsAt keeps the loops that a line of the main source became. The first is
// likeliest to do the work: the widest vector loop, not its scalar remainder.
func LoopsAt(loops []Loop, line int) []Loop {
	found := slices.DeleteFunc(slices.Clone(loops), func(loop Loop) bool {
		return !slices.ContainsFunc(loop.own, func(l backend.Line) bool { return l.Source.MainLine() == line })
	})
	// An outer loop also holds the set-up of an inner one, under the inner one's line.
	if closes := func(loop Loop) bool { return loop.SourceLine == line }; slices.ContainsFunc(found, closes) {
		found = slices.DeleteFunc(found, func(loop Loop) bool { return !closes(loop) })
	}
	if innermost := func(loop Loop) bool { return len(loop.own) == len(loop.Body) }; slices.ContainsFunc(found, innermost) {
		found = slices.DeleteFunc(found, func(loop Loop) bool { return !innermost(loop) })
	}
	slices.SortStableFunc(found, func(a, b Loop) int {
		x, y := Count(a.Body), Count(b.Body)
		return cmp.Or(y.VectorBits-x.VectorBits, y.Instructions-x.Instructions)
	})
	return found
}

// AsSource wraps instructions in a C++ source that compiles to just them, so
// that an analyzer of whole listings can be aimed at a part of one without any
// marker in the user's code, which would change what the optimizer does.
func AsSource(lines []backend.Line) string {
	var instructions []string
	for _, line := range lines {
		if _, ok := parseInstruction(line.Text); ok {
			instructions = append(instructions, line.Text)
		}
	}
	// An assembler insists that local labels be defined.
	external := renameLabels(instructions, func(label string) string { return strings.TrimLeft(label, ".$") })
	return "__asm__(R\"listing(\n" + strings.Join(external, "\n") + "\n)listing\");\n"
}
