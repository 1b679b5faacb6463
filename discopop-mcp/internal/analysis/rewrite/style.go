package rewrite

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A style writes code the way a file does. Code is a string of lines, indented
// relative to the first, with no line end after the last.
type style struct {
	cxx bool
	// c89 tells that declarations must lead their block.
	c89 bool
	// unit is one step of indentation.
	unit                          string
	allman, tight, slashes, camel bool
	// taken holds the identifiers that a new one must not hide.
	taken map[string]bool
}

var (
	identifier   = regexp.MustCompile(`[A-Za-z_]\w*`)
	macroName    = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)`)
	slashComment = regexp.MustCompile(`(?m)(^|[;{}])[ \t]*//`)
	camelCase    = regexp.MustCompile(`^[a-z]+[A-Z]`)
)

// fileStyle returns what holds for all of a file: its language, its comments, and the macros that it may see.
func fileStyle(program *syntax.Program, file *syntax.File) style {
	s := style{cxx: !slices.Contains([]string{".c", ".h"}, filepath.Ext(file.Path)), c89: true, taken: map[string]bool{}}
	for _, f := range program.Functions {
		if f.File == file {
			s.cxx = s.cxx || strings.HasPrefix(f.Symbol, "_Z")
			s.c89 = s.c89 && !f.Body.Any(func(n *syntax.Node) bool { return n.Is("ForStmt") && n.Kid(0).Is("DeclStmt") })
		}
	}
	s.c89 = s.c89 && !s.cxx
	s.slashes = slashComment.Match(file.Text) || s.cxx && !strings.Contains(string(file.Text), "/*")
	for _, f := range program.Files {
		for _, match := range macroName.FindAllSubmatch(f.Text, -1) {
			s.taken[string(match[1])] = true
		}
	}
	return s
}

// styleAt returns the style for new code at a statement of fn.
func (c *context) styleAt(fn *syntax.Function, at *syntax.Node) style {
	file := fn.File
	if _, known := c.styles[file]; !known {
		c.styles[file] = fileStyle(c.analysis.Program, file)
	}
	s := c.styles[file]
	s.unit, s.taken = edit.Unit(file, at), maps.Clone(s.taken)
	var allman, tight, camel int
	vote := func(count *int, yes bool) {
		if *count--; yes {
			*count += 2
		}
	}
	fn.Body.Walk(func(n *syntax.Node) bool {
		s.taken[n.Name] = true
		if n.Is("LambdaExpr") && n.Func != nil { // it may name what the function does not
			for _, word := range identifier.FindAllString(string(file.Text[n.Begin:n.End]), -1) {
				s.taken[word] = true
			}
		}
		switch {
		case n.BeginsInMacro:
		case n.Is("CompoundStmt") && (n.Parent.IsLoop() || n.Parent.Is("IfStmt")):
			vote(&allman, file.StartsLine(n.Begin))
		case n.Is("ForStmt", "WhileStmt", "CXXForRangeStmt"):
			vote(&tight, file.Spells(n.Begin, "for(") || file.Spells(n.Begin, "while("))
		case n.Is("VarDecl") && !n.Implicit && (camelCase.MatchString(n.Name) || strings.Contains(n.Name, "_")):
			vote(&camel, camelCase.MatchString(n.Name))
		}
		return true
	})
	s.allman, s.tight, s.camel = allman > 0, tight > 0, camel > 0
	for _, v := range fn.Params {
		if v != nil {
			s.taken[v.Name] = true
		}
	}
	return s
}

// name returns the first of the choices that is free, or else the first with a number.
func (s style) name(choices ...string) string {
	for n := 1; ; n++ {
		for _, name := range choices {
			if n > 1 {
				name = fmt.Sprint(name, n)
			}
			if !s.taken[name] {
				s.taken[name] = true
				return name
			}
		}
	}
}

// derived names something after a variable or an expression: total_part, or totalPart.
func (s style) derived(base, suffix string) string {
	base, _, _ = strings.Cut(base, "[")
	words := identifier.FindAllString(base, -1)
	if base = "value"; len(words) > 0 {
		base = strings.Trim(words[len(words)-1], "_")
	}
	if s.camel {
		return s.name(base + strings.ToUpper(suffix[:1]) + suffix[1:])
	}
	return s.name(base + "_" + suffix)
}

// lines joins the pieces of code that are not empty.
func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n")
}

// hang indents all lines but the first.
func hang(code, indent string) string {
	all := strings.Split(code, "\n")
	for i, line := range all {
		if i > 0 && line != "" {
			all[i] = indent + line
		}
	}
	return strings.Join(all, "\n")
}

func (s style) indent(code string) string { return s.unit + hang(code, s.unit) }

// control writes the head of a statement, such as `if (x)`.
func (s style) control(keyword, format string, args ...any) string {
	if !s.tight {
		keyword += " "
	}
	return keyword + "(" + fmt.Sprintf(format, args...) + ")"
}

// block puts braces round code, after a head that may be empty.
func (s style) block(head string, body ...string) string {
	switch {
	case head == "":
	case s.allman || strings.HasPrefix(head[strings.LastIndex(head, "\n")+1:], "#"):
		head += "\n"
	default:
		head += " "
	}
	return head + "{\n" + s.indent(lines(body...)) + "\n}"
}

// under writes a statement that needs no braces below its head.
func (s style) under(head, statement string) string { return head + "\n" + s.indent(statement) }

// otherwise appends an else branch to a block.
func (s style) otherwise(block string, body ...string) string {
	if s.allman {
		return lines(block, s.block("else", body...))
	}
	return block + " " + s.block("else", body...)
}

func (s style) comment(text string) string {
	text = strings.NewReplacer("`", "", "*/", "* /", "/*", "/ *", "\n", " ").Replace(text)
	if s.slashes {
		return "// " + text
	}
	return "/* " + text + " */"
}

// counting writes the head of a loop from 0 up to an end. In C89, the caller declares the counter with [style.counter].
func (s style) counting(kind, name, end string) string {
	if s.c89 {
		return s.control("for", "%[1]s = 0; %[1]s < %[2]s; %[1]s++", name, end)
	}
	return s.control("for", "%[3]s %[1]s = 0; %[1]s < %[2]s; %[1]s++", name, end, kind)
}

func (s style) counter(kind, name string) string {
	if s.c89 {
		return kind + " " + name + ";"
	}
	return ""
}

// outsideBrackets reports whether an expression has one of the operators at its top level.
func outsideBrackets(expr string, operators ...string) bool {
	depth := 0
	for i, c := range expr {
		switch {
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case depth == 0 && slices.ContainsFunc(operators, func(op string) bool { return strings.HasPrefix(expr[i:], op) }):
			return true
		}
	}
	return false
}

// term puts parentheses round an expression that cannot stand on the left of + or - without them.
func term(expr string) string {
	if outsideBrackets(strings.ReplaceAll(expr, "->", "."), "?", ",", "<", ">", "=", "&", "|", "^") {
		return "(" + expr + ")"
	}
	return expr
}

var simpleOperand = regexp.MustCompile(`^(\w|\.|->|::|\(\)|\[\w+\])+$`)

// operand puts parentheses round an expression that an operator could tear apart.
func operand(expr string) string {
	if simpleOperand.MatchString(expr) {
		return expr
	}
	return "(" + expr + ")"
}
