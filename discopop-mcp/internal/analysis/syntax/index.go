package syntax

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"text/scanner"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
)

// An index tells from their words alone which units may define a name. To name too many costs only time.
type index struct {
	definitions map[string]map[definition][]*unit
	mentions    map[string]map[string]bool // by file
	size        int                        // of the files' code, each counted once
}

// A definition's class is the word before its "::", if there is one.
type definition struct{ class, file string }

func newIndex() *index {
	return &index{definitions: map[string]map[definition][]*unit{}, mentions: map[string]map[string]bool{}}
}

// add reads a file's preprocessed code. Outside functions, a word is taken as defined
// if "=" or "[" follows it, or if parentheses and then a brace do.
func (x *index) add(u *unit, file string, code *bytes.Buffer) {
	if x.mentions[file] == nil {
		x.mentions[file], x.size = map[string]bool{}, x.size+code.Len()
	}
	var words scanner.Scanner
	words.Init(code)
	words.Error = func(*scanner.Scanner, string) {} // It knows Go's literals, which are near enough.
	var (
		head           [][2]string // the declaration's classes and words so far
		class          string
		parens, braces int
		isFunction     bool
	)
	define := func(names [][2]string) {
		for _, name := range names {
			if x.definitions[name[1]] == nil {
				x.definitions[name[1]] = map[definition][]*unit{}
			}
			key := definition{name[0], file}
			x.definitions[name[1]][key] = append(x.definitions[name[1]][key], u)
		}
	}
	for token := words.Scan(); token != scanner.EOF; token = words.Scan() {
		last := head[max(len(head)-1, 0):]
		if token == scanner.Ident {
			x.mentions[file][words.TokenText()] = true
		}
		switch {
		case braces > 0 && token == '{':
			braces++
		case braces > 0 && token == '}':
			braces--
		case braces > 0:
		case token == '(' && parens == 0 && words.Peek() == '*': // The name of a pointer to a function follows.
		case token == '(':
			parens++
			isFunction = isFunction || parens == 1 && len(last) > 0 && !slices.Contains([]string{"__attribute__", "alignas"}, last[0][1])
		case token == ')':
			parens = max(parens-1, 0)
		case parens > 0:
		case token == scanner.Ident:
			head, class = append(head, [2]string{class, words.TokenText()}), ""
		case token == '>' && words.Peek() == ':': // A template's arguments hide its name.
			head = append(head, [2]string{"", anyClass})
		case token == ':' && words.Peek() == ':' && len(last) > 0:
			class = last[0][1]
		case token == '=' || token == '[':
			define(last)
		case token == '{' && isFunction:
			define(head)
			head, isFunction, braces = nil, false, 1
		case token == '{' || token == '}' || token == ';':
			head, isFunction = nil, false
		}
	}
}

const anyClass = "*"

// splitName returns the class of a function's name, and the one word by which the index knows it.
func splitName(name string) (class, word string) {
	if class, word, _ = strings.Cut(name, "::"); word == "" {
		class, word = "", name
	}
	if rest, ok := strings.CutPrefix(word, "operator"); ok && strings.IndexAny(rest, " +-*/%^&|~!=<>,([\"") == 0 {
		return class, "operator"
	}
	word, _, _ = strings.Cut(strings.TrimPrefix(word, "~"), "<")
	return class, word
}

// unitsFor returns unread units that may define what the roots use, directly or not.
func (x *index) unitsFor(program *Program, roots []*Node) (units []*unit) {
	byWord := map[string][]*Function{}
	for _, f := range program.Functions {
		_, word := splitName(f.Name)
		byWord[word] = append(byWord[word], f)
	}
	seen := map[any]bool{}
	isNew := func(key any) bool {
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	lookUp := func(class, word string) {
		for at, holders := range x.definitions[word] {
			if (class == "" || at.class == class || at.class == anyClass) && !slices.ContainsFunc(holders, func(u *unit) bool { return u.done }) {
				units = append(units, slices.MinFunc(holders, func(a, b *unit) int { return a.number - b.number }))
			}
		}
	}
	var visit func(*Node) bool
	enter := func(functions ...*Function) {
		for _, f := range functions {
			if isNew(f) {
				for _, n := range append(slices.Clip(f.Inits), f.Body) {
					n.Walk(visit)
				}
			}
		}
	}
	visit = func(n *Node) bool {
		switch {
		case n.Is("CXXConstructExpr", "CXXTemporaryObjectExpr") && isNew(n.Type):
			lookUp(n.Type.Class(), n.Type.Class())
			enter(byWord[n.Type.Class()]...)
		case n.Var != nil && n.Var.Static && n.Var.Owner == nil && isNew(n.Var):
			if n.Var.Decl.Walk(visit); n.Var.Decl == nil {
				lookUp("", n.Var.Name)
			}
		case n.Func != nil && !seen[n.Func]:
			class, word := splitName(n.Func.Name)
			if n.Func.Virtual {
				lookUp("", word)
				enter(byWord[word]...)
			} else if isLibraryOperator := word == "operator" && n.Func.Symbol == ""; n.Func.Body == nil && !isLibraryOperator {
				lookUp(class, word)
			}
			enter(n.Func)
		}
		return true
	}
	for _, root := range roots {
		if isNew(root) {
			root.Walk(visit)
		}
	}
	return units
}

// mentionedOutside returns, sorted, the words of the files that were not read.
func (x *index) mentionedOutside(read map[string][]compiler.Pragma) []string {
	outside := map[string]bool{}
	for file, words := range x.mentions {
		if _, ok := read[file]; !ok {
			maps.Copy(outside, words)
		}
	}
	return slices.Sorted(maps.Keys(outside))
}
