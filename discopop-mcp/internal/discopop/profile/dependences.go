package profile

import (
	"bytes"
	"errors"
	"io"
	"strconv"
)

// DepType says which accesses a dependence joins.
type DepType uint8

// The types of dependence.
const (
	RAW  DepType = iota // the sink reads what the source wrote
	WAR                 // the sink overwrites what the source read
	WAW                 // the sink overwrites what the source wrote
	INIT                // the sink is a first write, and there is no source
)

func (t DepType) String() string { return [...]string{"RAW", "WAR", "WAW", "INIT"}[t] }

// UnmarshalText reads a type's name.
func (t *DepType) UnmarshalText(text []byte) error {
	for known := RAW; known <= INIT; known++ {
		if string(text) == known.String() {
			*t = known
			return nil
		}
	}
	return errDepType
}

var errDepType = errors.New("not a type of dependence")

// Access is one end of a dependence.
type Access struct {
	Instruction uint32 // 0 for the source of an INIT
	State       uint32 // the call-path state; 0 in the static file
}

// Variable is the memory that a dependence is on, under its name at the sink.
// Within one file, equal variables are the same pointer.
type Variable struct {
	Name   string // as the profiler spells it: see [SourceName] and [IsElement]
	Region string
}

// Scalar reports whether this is a plain local scalar, whose dependences the compiler worked out.
func (v *Variable) Scalar() bool { return len(v.Region) > 0 && v.Region[0] == 'S' }

// Dependence joins a later access, the sink, to an earlier one, the source.
type Dependence struct {
	Sink, Source Access
	Variable     *Variable
	Type         DepType
}

// LoopRun counts the iterations of a loop that ran.
type LoopRun struct {
	Start                            Location
	Total, Entries, Average, Maximum int64
}

// Call says that a function was entered.
type Call struct {
	Site        Location // unknown for main
	Callee      Location // where the function's code starts
	Instruction uint32   // 0 if the caller was not instrumented
}

// Summary is what the dynamic dependency file says besides its dependences, in the file's order.
type Summary struct {
	Loops []LoopRun
	Calls []Call
}

// ScanDynamic hands each dependence of dynamic_dependencies.txt to visit.
func ScanDynamic(dir string, visit func(Dependence)) (*Summary, error) {
	return load(dir, DynamicFile, func(r io.Reader) (*Summary, error) {
		file, lines, err := parseDependences(r, visit)
		if err == nil && lines == 0 {
			err = errEmpty
		}
		return file, err
	})
}

// ScanStatic does the same for static_dependencies.txt, which also covers code that never ran.
func ScanStatic(dir string, visit func(Dependence)) (*Summary, error) {
	return load(dir, StaticFile, func(r io.Reader) (*Summary, error) {
		file, _, err := parseDependences(r, visit)
		return file, err
	})
}

type dependenceParser struct {
	file      Summary
	variables map[string]*Variable
	visit     func(Dependence)
}

func parseDependences(r io.Reader, visit func(Dependence)) (file *Summary, lines int, err error) {
	p := dependenceParser{variables: map[string]*Variable{}, visit: visit}
	err = eachLine(r, func(line []byte) bool {
		lines++
		return p.line(line)
	})
	return &p.file, lines, err
}

func (p *dependenceParser) line(line []byte) bool {
	head, rest := field(line)
	keyword, rest := field(rest)
	if string(keyword) == "NOM" {
		return p.dependences(head, rest)
	}
	if string(head) == "START" {
		_, ok := parseLocation(keyword)
		return ok
	}
	at, ok := parseLocation(head)
	kind, rest := field(rest)
	switch string(keyword) + " " + string(kind) {
	case "BGN loop":
		return ok && p.loop(at, rest)
	case "BGN func":
		return ok && p.call(at, rest)
	case "END loop", "END func", "END program":
		return ok
	}
	return false
}

func (p *dependenceParser) loop(start Location, rest []byte) bool {
	run := LoopRun{Start: start}
	for _, count := range []*int64{&run.Total, &run.Entries, &run.Average, &run.Maximum} {
		var text []byte
		var err error
		text, rest = field(rest)
		// The runtime's 32-bit counters can wrap, so a sign is no damage.
		if *count, err = strconv.ParseInt(string(text), 10, 64); err != nil {
			return false
		}
	}
	p.file.Loops = append(p.file.Loops, run)
	return true
}

func (p *dependenceParser) call(site Location, rest []byte) bool {
	calleeText, rest := field(rest)
	idText, _ := field(rest)
	callee, calleeOK := parseLocation(calleeText)
	id, idOK := number32(idText)
	p.file.Calls = append(p.file.Calls, Call{Site: site, Callee: callee, Instruction: id})
	return calleeOK && len(calleeText) > 0 && (idOK || len(idText) == 0)
}

// dependences reads the pairs "TYPE source|name(region)" that follow a sink.
func (p *dependenceParser) dependences(sinkText, rest []byte) bool {
	sink, ok := parseAccess(sinkText)
	for ok {
		var typeText, item []byte
		if typeText, rest = field(rest); len(typeText) == 0 {
			return true
		}
		item, rest = field(rest)
		sourceText, variableText, _ := bytes.Cut(item, []byte("|"))
		d := Dependence{Sink: sink, Variable: p.variable(variableText)}
		if d.Source, ok = parseAccess(sourceText); !ok || d.Variable == nil {
			return false
		}
		if d.Type.UnmarshalText(typeText) == nil {
			p.visit(d)
		} else {
			ok = string(typeText) == "RAR" // two reads order nothing
		}
	}
	return false
}

func (p *dependenceParser) variable(text []byte) *Variable {
	if known, ok := p.variables[string(text)]; ok {
		return known
	}
	open := bytes.LastIndexByte(text, '(')
	if open < 0 || text[len(text)-1] != ')' {
		return nil
	}
	whole := string(text)
	variable := &Variable{Name: whole[:open], Region: whole[open+1 : len(whole)-1]}
	p.variables[whole] = variable
	return variable
}

// parseAccess reads "instruction@state", a bare instruction, or "*".
func parseAccess(text []byte) (Access, bool) {
	instructionText, stateText, hasState := bytes.Cut(text, []byte("@"))
	if string(instructionText) == "*" {
		return Access{}, true
	}
	instruction, instructionOK := number32(instructionText)
	state, stateOK := number32(stateText)
	return Access{instruction, state}, instructionOK && (stateOK || !hasState)
}
