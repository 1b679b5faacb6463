package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
)

// A spelling is a type as a declaration writes it: before the name, and after it.
type spelling struct{ before, after string }

func (s spelling) declare(name string) string {
	if strings.HasSuffix(s.before, "*") {
		return s.before + name + s.after
	}
	return s.before + " " + name + s.after
}

var (
	storageWord   = regexp.MustCompile(`\b(static|register|extern|constexpr|mutable)\s+`)
	leadingConst  = regexp.MustCompile(`^const\s+`)
	declarator    = regexp.MustCompile(`([\s*&]|\bconst\b|\b(__)?restrict(__)?\b)*$`)
	plainType     = regexp.MustCompile(`^[\w\s:<>,*]+$`)
	deducedType   = regexp.MustCompile(`\b(auto|__auto_type)\b`)
	internalType  = regexp.MustCompile(`::_|\b__\w+::|\(`)
	dimensions    = regexp.MustCompile(`^(\[[^\]]+\])+`)
	afterDeclared = `\s*([=(\[{,;:]|$)`
)

// written returns the type of a variable as its declaration has it, without a
// reference or a const of its own. It keeps the names of typedefs and of a
// template's parameters, which clang's tree has resolved.
func written(v *syntax.Var) (spelling, bool) {
	if v.Decl == nil || v.File == nil || v.Decl.End <= v.Decl.Begin || v.Decl.Implicit {
		return spelling{}, false
	}
	first := v.Decl
	if first.Parent.Is("DeclStmt") {
		first = first.Parent.Kid(0)
	}
	upToName := func(decl *syntax.Node) (before, after string) {
		text := string(v.File.Text[decl.Begin:decl.End])
		if at := regexp.MustCompile(`\b` + regexp.QuoteMeta(decl.Name) + afterDeclared).FindStringIndex(text); at != nil {
			return text[:at[0]], strings.TrimSpace(text[at[0]+len(decl.Name):])
		}
		return "", ""
	}
	specifier, _ := upToName(first)
	before, after := upToName(v.Decl)
	specifier = strings.Join(strings.Fields(storageWord.ReplaceAllString(declarator.ReplaceAllString(specifier, ""), "")), " ")
	stars := declarator.FindString(before)
	if stars = strings.TrimSpace(stars[:strings.LastIndex(stars, "*")+1]); stars == "" {
		specifier = leadingConst.ReplaceAllString(specifier, "")
	}
	decayed := v.Param && strings.HasPrefix(after, "[")
	// A global's tree does not show its neighbours in the declaration.
	shared := v.Decl.Parent == nil && strings.Contains(specifier, ",") && !strings.Contains(specifier, "<")
	if before == "" || decayed || shared || !plainType.MatchString(specifier) || deducedType.MatchString(specifier) {
		return spelling{}, false
	}
	s := spelling{before: strings.TrimSpace(specifier + " " + stars)}
	// The sizes stay as they are written, since another build may define them otherwise.
	s.after = dimensions.FindString(after)
	return s, !strings.HasPrefix(after, "[]")
}

// resolved writes a type from clang's tree, if that is the same in every instance of the function.
func (t *target) resolved(kind syntax.Type) (spelling, bool) {
	text := strings.NewReplacer("std::basic_string<char>", "std::string", "std::__cxx11::", "std::").Replace(string(kind.Plain()))
	name, _ := demangle.ToString(t.Func.Symbol, demangle.NoParams)
	before, after, isArray := strings.Cut(text, "[")
	if isArray {
		after = "[" + after
	}
	generic := strings.Contains(strings.ReplaceAll(name, "operator<", ""), "<") && !kind.IsBool()
	return spelling{strings.TrimSpace(before), after}, text != "" && !generic && !internalType.MatchString(text)
}

// typeOf returns the type of a copy of v. With inScope, v is visible where the type is written.
func (t *target) typeOf(v *syntax.Var, inScope bool) (spelling, error) {
	if s, ok := written(v); ok {
		return s, nil
	}
	if s, ok := t.resolved(v.Type); ok {
		return s, nil
	}
	if t.cxx && inScope && !v.Type.IsReference() && !v.Type.IsConst() {
		return spelling{before: "decltype(" + v.Name + ")"}, nil
	}
	return spelling{}, declinef("The type of %s cannot be written out; declare it without `auto`.", edit.Quote(v.Name))
}

// typeOfPlace returns the type of a copy of what an expression names.
func (t *target) typeOfPlace(expr *syntax.Node) (spelling, error) {
	if v := expr.Variable(); v != nil {
		if s, err := t.typeOf(v, true); err == nil || !t.cxx {
			return s, err
		}
	}
	if s, ok := t.resolved(expr.Type); ok {
		return s, nil
	}
	if !t.cxx {
		return spelling{}, declinef("The type of %s cannot be written out.", edit.Quote(t.original(expr)))
	}
	t.includes = append(t.includes, "type_traits")
	return spelling{before: "typename std::decay<decltype(" + t.original(expr) + ")>::type"}, nil
}

// numberType returns the type of a number that is visible, which can always be written.
func (t *target) numberType(v *syntax.Var) string {
	s, _ := t.typeOf(v, true)
	return cmp.Or(s.before, string(v.Type.Plain()))
}

// Sizes in bytes, for the types whose size the tree does not give.
const (
	wordSize   = 8
	objectSize = 64
	maxNested  = 8
)

// storedSize estimates the bytes of a value that can be kept in an array: one
// that is made without arguments, assigned, and dropped with no effect but on
// memory. For any other type it returns 0.
func (t *target) storedSize(kind syntax.Type, depth int) int {
	element, sizes, isArray := strings.Cut(string(kind.Plain()), "[")
	switch {
	case depth > maxNested || strings.Contains(string(kind), "volatile"):
		return 0
	case kind.IsPointer() || kind.IsNumber() || strings.HasPrefix(element, "enum ") && !isArray:
		return wordSize
	case isArray:
		size := t.storedSize(syntax.Type(strings.TrimSpace(element)), depth+1)
		if element == "char" || element == "unsigned char" {
			size = 1
		}
		for dimension := range strings.SplitSeq(strings.TrimSuffix(sizes, "]"), "][") {
			n, _ := strconv.ParseInt(dimension, 10, 24) // a variable length gives 0, a huge one saturates
			size = min(size*int(n), 1<<30)
		}
		return size
	}
	class := kind.Class()
	for _, record := range t.analysis.Program.Records {
		if record.Name == class {
			return t.recordSize(record, depth)
		}
	}
	if class == "array" {
		if match := arrayArguments.FindStringSubmatch(element); match != nil {
			return t.storedSize(syntax.Type(match[1]+"["+match[2]+"]"), depth+1)
		}
	}
	if !t.cxx || strings.HasSuffix(class, "iterator") || among(class, "basic_string string vector complex pair tuple") && !strings.Contains(element, "const ") {
		return objectSize
	}
	return 0
}

var arrayArguments = regexp.MustCompile(`^(?:std::)?array<(.+), (\d+)U?L?>$`)

func (t *target) recordSize(record *syntax.Record, depth int) (size int) {
	for _, field := range record.Fields {
		part := t.storedSize(field.Type, depth+1)
		if part == 0 || field.Type.IsReference() || field.Type.IsConst() && !field.Type.IsPointer() {
			return 0
		}
		size += part
	}
	constructors, byDefault := 0, false
	for _, f := range t.analysis.Program.Functions {
		switch f.Name {
		case record.Name + "::~" + record.Name:
			return 0
		case record.Name + "::" + record.Name:
			constructors++
			byDefault = byDefault || !slices.ContainsFunc(f.Params, func(v *syntax.Var) bool { return v.Init == nil })
		}
	}
	defaulted := regexp.MustCompile(`\b` + regexp.QuoteMeta(record.Name) + `\s*\(\s*\)\s*(noexcept\s*)?=\s*default`)
	if constructors > 0 && !byDefault && !slices.ContainsFunc(t.analysis.Program.Files, func(f *syntax.File) bool { return defaulted.Match(f.Text) }) {
		return 0
	}
	return max(size, 1)
}

func isScalar(kind syntax.Type) bool { return kind.IsNumber() || kind.IsPointer() }

// elementType returns the type of base[0], for a declaration.
func (t *target) elementType(base, element *syntax.Node) string {
	if v := base.Variable(); v != nil {
		switch s, ok := written(v); {
		case ok && s.after == "" && strings.HasSuffix(s.before, " *"):
			return strings.TrimSuffix(s.before, " *")
		case ok && strings.Count(s.after, "[") == 1:
			return s.before
		}
	}
	if s, ok := t.resolved(element.Type); ok && element.Type.IsNumber() {
		return s.before
	}
	if t.cxx {
		t.includes = append(t.includes, "type_traits")
		return "typename std::remove_reference<decltype(" + t.original(base) + "[0])>::type"
	}
	return "__typeof__(*" + t.original(base) + ")"
}

// allocate declares a pointer to new memory from malloc or calloc, whose arguments end in the size of an element.
func (t *target) allocate(element, name, function, count string) string {
	t.includes = append(t.includes, "stdlib.h")
	cast, joint := "", " * "
	if t.cxx {
		cast = "(" + element + " *)"
	}
	if function == "calloc" {
		joint = ", "
	}
	return element + " *" + name + " = " + cast + t.library(function, "stdlib") + "(" + count + joint + "sizeof *" + name + ");"
}

func (t *target) free(name string) string { return t.library("free", "stdlib") + "(" + name + ");" }
