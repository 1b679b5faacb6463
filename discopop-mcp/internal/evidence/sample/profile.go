package sample

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
)

// A Profile is the time of one or more runs, by call stack.
type Profile struct {
	// Stacks come longest first, and their times add up to Total.
	Stacks []Stack
	// Waiting is the part of Total in which no thread ran.
	Total, Waiting time.Duration
	// Blocked holds the waits of single threads, also while others ran.
	Blocked []Stack
	// Samples counts those of running threads.
	Samples int
	// Notes say in whole sentences what the samples leave out.
	Notes []string
}

// A Stack is time spent at one point of the program.
type Stack struct {
	// Frames come innermost first. Of a recursion, each place of call is kept once.
	Frames []Frame
	Time   time.Duration
	// Waiting is set for time blocked in a system call, such as a read or a sleep.
	Waiting bool
	// Tag is the label that another tool had given the thread, or 0.
	Tag uint32
}

// A Frame is a function at one place.
type Frame struct {
	llvm.Frame
	// Own is set for the project's sources, whose File is in the user's tree.
	Own bool
	// Inlined says that the code is part of the next frame's.
	Inlined bool
	// Module is the file name of the program or shared library.
	Module string
}

// Caller returns the innermost of the project's frames, and the frames of other code inside it.
// The first result is zero if the stack does not reach the project.
func (s Stack) Caller() (own Frame, inside []Frame) {
	at := slices.IndexFunc(s.Frames, func(f Frame) bool { return f.Own })
	if at < 0 {
		return Frame{}, s.Frames
	}
	return s.Frames[at], s.Frames[:at]
}

func (p *Profile) share(t time.Duration) float64 { return float64(t) / float64(max(p.Total, 1)) }

// Share returns the part of the time in which a frame that matches was on the stack.
func (p *Profile) Share(match func(Frame) bool) float64 {
	var sum time.Duration
	for _, s := range p.Stacks {
		if slices.ContainsFunc(s.Frames, match) {
			sum += s.Time
		}
	}
	return p.share(sum)
}

// A Function of the project, with its shares of the time. Each instance of a template is one.
type Function struct {
	Name, File string
	Line       int
	// Self holds its own code and the libraries that it calls itself. Total adds its other callees.
	Self, Total float64
}

// partSuffix marks what a compiler splits off a function or clones, such as a parallel region.
var partSuffix = regexp.MustCompile(`(?: \(| \[clone )?\.(?:omp_outlined|_omp_fn|constprop|isra|part|cold|lto_priv|llvm).*`)

// Functions returns the project's functions, inlined ones included, by falling Self.
func (p *Profile) Functions() []Function {
	var functions []Function
	index := map[[2]string]int{}
	for _, s := range p.Stacks {
		var counted []int
		for _, f := range s.Frames {
			if !f.Own {
				continue
			}
			key, line := [2]string{cmp.Or(partSuffix.ReplaceAllString(f.Function, ""), f.Function), f.File}, cmp.Or(f.StartLine, f.Line)
			i, known := index[key]
			if !known {
				i, index[key] = len(functions), len(functions)
				functions = append(functions, Function{Name: key[0], File: f.File, Line: line})
			}
			if line > 0 && line < functions[i].Line {
				functions[i].Line = line
			}
			if len(counted) == 0 {
				functions[i].Self += p.share(s.Time)
			}
			if !slices.Contains(counted, i) {
				functions[i].Total += p.share(s.Time)
				counted = append(counted, i)
			}
		}
	}
	slices.SortStableFunc(functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total)) })
	return functions
}

// A Call is time that one line of the project spent in a library, or waiting.
type Call struct {
	// Library is a file name such as libm.so.6. For one that was linked statically it is the program's.
	Library string
	// Function is the one that was called, if the library names it.
	Function string
	Waiting  bool
	// Caller is zero for a library's own thread.
	Caller Frame
	Share  float64
}

// Calls returns the time outside the project's code, largest first. Code from
// a library's headers, such as std::sort, counts as the project's.
func (p *Profile) Calls() []Call {
	var calls []Call
	index := map[Call]int{}
	for _, s := range p.Stacks {
		caller, inside := s.Caller()
		call := Call{Waiting: s.Waiting, Caller: caller}
		call.Caller.Column = 0
		if entry, found := libraryEntry(caller, inside); found {
			call.Library, call.Function = entry.Module, entry.Function
		} else if !s.Waiting {
			continue
		}
		i, known := index[call]
		if !known {
			i, index[call] = len(calls), len(calls)
			calls = append(calls, call)
		}
		calls[i].Share += p.share(s.Time)
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(b.Share, a.Share) })
	return calls
}

// libraryEntry returns the frame by which the project entered a library.
func libraryEntry(caller Frame, inside []Frame) (Frame, bool) {
	if !caller.Own && len(inside) > 0 { // The outer frames are only the start of a thread.
		return Frame{Module: inside[0].Module}, true
	}
	for _, f := range slices.Backward(inside) {
		// In the caller's module, a frame with a line is from a header, and one without a name is the linker's stub.
		if f.Module != caller.Module || f.Line == 0 && f.Function != "" {
			return f, true
		}
	}
	return Frame{}, false
}
