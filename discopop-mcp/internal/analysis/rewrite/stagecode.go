package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// write returns the code of one stage of a branch, with the values that come in and go out.
func (b *batch) write(in *branch, s stage) string {
	index := b.k
	if s == head {
		index = b.count
	}
	var declarations, stores, code, saves []string
	for _, c := range b.crossings {
		if c.in != in {
			continue
		}
		if element := c.array + "[" + index + "]"; c.loads[s] && c.kept && s == tail {
			stores = append(stores, c.name+" = "+element+";")
		} else if c.loads[s] {
			declarations = append(declarations, b.load(c, element))
		}
		if c.saves[s] && (!c.loads[s] || !b.loadsInPlace(c)) {
			saves = append(saves, b.save(c, c.array+"["+index+"]"))
		}
	}
	if in == b.body && s == middle && b.ready != "" {
		stores, saves = append(stores, fmt.Sprintf("%s[%s] = 0;", b.ready, index)), append(saves, fmt.Sprintf("%s[%s] = 1;", b.ready, index))
	}
	declaresLate := false
	for _, p := range in.pieces {
		if p == b.advance && s == head {
			code, saves = append(code, saves...), nil
		}
		text := b.writePiece(p, s, index)
		declaresLate = declaresLate || text != "" && len(p.declares) > 0 && len(stores)+len(code) > 0
		if text != "" {
			code = append(code, text)
		}
	}
	if len(code) == 0 && in != b.body {
		return ""
	}
	if b.c89 && declaresLate {
		return lines(lines(declarations...), b.nestDeclarations(slices.Concat(stores, code, saves), in, s, index))
	}
	return lines(slices.Concat(declarations, stores, code, saves)...)
}

// nestDeclarations opens a block where a declaration follows a statement, which C89 does not allow.
func (b *batch) nestDeclarations(code []string, in *branch, s stage, index string) string {
	declares := func(text string) bool {
		return slices.ContainsFunc(in.pieces, func(p *piece) bool { return len(p.declares) > 0 && b.writePiece(p, s, index) == text })
	}
	for i := 1; i < len(code); i++ {
		if declares(code[i]) && !declares(code[i-1]) {
			return lines(lines(code[:i]...), b.block("", b.nestDeclarations(code[i:], in, s, index)))
		}
	}
	return lines(code...)
}

func (b *batch) writePiece(p *piece, s stage, index string) string {
	switch {
	case p.condition != nil:
		return b.writeIf(p, s, index)
	case p.isBare():
		return b.redeclare(p, s)
	case b.isAlias(p):
		used := b.usedIn(s)
		if !slices.ContainsFunc(p.declares, func(v *syntax.Var) bool { return slices.Contains(used, v) }) {
			return ""
		}
	case p.stage != s:
		return ""
	case p.into != nil && b.values[p] == "":
		return "" // it stays in its statement
	case p.into != nil:
		text := fmt.Sprintf("%s[%s] = %s;", b.values[p], index, b.text(p.node))
		b.replace(p.node, b.values[p]+"["+b.k+"]")
		return text
	}
	if p.node == b.Loop.Kid(6) && b.Loop.Is("CXXForRangeStmt") {
		return b.rangeVariable()
	}
	return b.statement(p.node)
}

func (b *batch) writeIf(p *piece, s stage, index string) string {
	cond := b.values[p.condition] + "[" + index + "]"
	if b.values[p.condition] == "" {
		cond = b.text(p.condition.node)
	}
	yes, no := b.write(p.branches[0], s), ""
	if len(p.branches) > 1 {
		no = b.write(p.branches[1], s)
	}
	return b.choice(cond, yes, no)
}

// choice writes an if statement, of which a branch may be empty.
func (s style) choice(cond, yes, no string) string {
	switch {
	case yes == "" && no == "":
		return ""
	case yes == "":
		return s.block(s.control("if", "!%s", operand(cond)), no)
	case no == "":
		return s.block(s.control("if", "%s", cond), yes)
	}
	return s.otherwise(s.block(s.control("if", "%s", cond), yes), no)
}

// redeclare declares those of a piece's variables that a stage uses and does not get from an earlier one.
func (b *batch) redeclare(p *piece, s stage) string {
	used := b.usedIn(s)
	own := slices.DeleteFunc(slices.Clone(p.declares), func(v *syntax.Var) bool {
		return !slices.Contains(used, v) || slices.ContainsFunc(b.crossings, func(c *crossing) bool { return c.v == v && c.loads[s] })
	})
	if len(own) == len(p.declares) {
		return b.statement(p.node)
	}
	var declarations []string
	for _, v := range own {
		kind, _ := b.typeOf(v, false) // without a value, it is not deduced
		declarations = append(declarations, kind.declare(v.Name)+";")
	}
	return lines(declarations...)
}

// loadsInPlace reports whether a stage works on the array's element itself, and not on a copy.
func (b *batch) loadsInPlace(c *crossing) bool {
	return c.v.Type.IsArray() || b.cxx && c.size > wordSize && !strings.HasSuffix(c.v.Type.Class(), "iterator")
}

func (b *batch) load(c *crossing, element string) string {
	switch {
	case b.loadsInPlace(c) && b.cxx && c.v.Type.IsConst():
		return "const auto &" + c.name + " = " + element + ";"
	case b.loadsInPlace(c) && b.cxx:
		return "auto &" + c.name + " = " + element + ";"
	case b.loadsInPlace(c):
		kind := c.kind
		if kind.after == "" { // a typedef
			kind, _ = b.resolved(c.v.Type)
		}
		name := "*" + c.name
		if _, kind.after, _ = strings.Cut(kind.after, "]"); kind.after != "" {
			name = "(" + name + ")"
		}
		return kind.declare(name) + " = " + element + ";"
	case strings.HasPrefix(c.kind.before, "decltype"):
		return "auto " + c.name + " = " + element + ";"
	}
	return c.kind.declare(c.name) + " = " + element + ";"
}

func (b *batch) save(c *crossing, element string) string {
	if c.v.Type.IsArray() {
		b.includes = append(b.includes, "string.h")
		return fmt.Sprintf("%s(%s, %s, sizeof %[3]s);", b.library("memcpy", "string"), element, c.name)
	}
	return element + " = " + c.name + ";"
}

// library returns the name of a function of the C library, as the file's headers provide it.
func (t *target) library(function, header string) string {
	if t.hasCxxHeader(header) {
		return "std::" + function
	}
	return function
}

// hasCxxHeader reports whether the file includes a header of the C library by its name in C++, such as <cstring>.
func (t *target) hasCxxHeader(header string) bool {
	return t.cxx && strings.Contains(string(t.file.Text[:t.Func.Start]), "<c"+header+">")
}
