package effects

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Find returns the functions that a name fits, by file and line. The name may be the linker's, or the
// source's with as many of its scopes, template arguments and parameters as the caller cares to give.
func (x *Index) Find(name string) []*Function {
	name = strings.TrimSpace(name)
	wanted := parseSignature(name)
	// The demangler writes "double const*" where most sources say "const double *".
	for _, normal := range []func(string) string{withoutSpaces, withoutConst} {
		found := slices.DeleteFunc(slices.Clone(x.functions), func(f *Function) bool {
			return f.Name != name && !slices.Contains(f.symbols, name) && !wanted.fits(f.parts, normal)
		})
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

type signature struct {
	scopes     []string // the last is the function's own name
	global     bool     // it starts with "::"
	parameters *string
	constant   bool
}

func signatureOf(symbol, name string) signature {
	s := parseSignature(name)
	// A return type can be any text, so the demangler is asked to leave it out.
	s.scopes = splitScopes(demangle.Filter(symbol, demangle.NoParams, demangle.LLVMStyle, demangle.MaxLength(10)))
	return s
}

// special reports whether the compiler may have written the function: a constructor, destructor or assignment.
func (s signature) special() bool {
	return s.makesOrEnds() || len(s.scopes) > 1 && s.own() == "operator="
}

// own returns the function's name without scopes or template arguments.
func (s signature) own() string {
	name := s.scopes[len(s.scopes)-1]
	if !isOperator(name) {
		name, _, _ = strings.Cut(name, "<")
	}
	return name
}

// makesOrEnds reports a constructor or destructor.
func (s signature) makesOrEnds() bool {
	if len(s.scopes) < 2 {
		return false
	}
	name := strings.TrimPrefix(s.own(), "~")
	class, _, _ := strings.Cut(s.scopes[len(s.scopes)-2], "<")
	return name == class
}

func parseSignature(text string) signature {
	var s signature
	if end := strings.LastIndexByte(text, ')'); end >= 0 && !strings.Contains(text[end:], "::") {
		start := end
		for depth := 1; depth > 0 && start > 0; {
			start--
			depth += strings.Count(text[start:start+1], ")") - strings.Count(text[start:start+1], "(")
		}
		if name := strings.TrimSpace(text[:start]); name != "" && !strings.HasSuffix(name, "operator") {
			s.parameters, s.constant = new(text[start+1:end]), strings.Contains(text[end:], "const")
			text = name
		}
	}
	text, s.global = strings.CutPrefix(text, "::")
	s.scopes = splitScopes(text)
	return s
}

// splitScopes splits at each "::" outside brackets, and drops a leading return type.
func splitScopes(name string) []string {
	var scopes []string
	depth, start := 0, 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case depth == 0 && i == start && isOperator(name[i:]):
			return append(scopes, withoutSpaces(name[start:]))
		case strings.ContainsRune("(<[{", rune(c)):
			depth++
		case strings.ContainsRune(")>]}", rune(c)):
			depth--
		case depth == 0 && strings.ContainsRune(" *&", rune(c)):
			scopes, start = nil, i+1
		case depth == 0 && strings.HasPrefix(name[i:], "::"):
			scopes, start = append(scopes, withoutSpaces(name[start:i])), i+2
			i++
		}
	}
	return append(scopes, withoutSpaces(name[start:]))
}

func isOperator(name string) bool {
	rest, found := strings.CutPrefix(name, "operator")
	return found && rest != "" && strings.ContainsRune(" ()[]<>+-*/%=!&|^~,\"", rune(rest[0]))
}

func (s signature) fits(full signature, normal func(string) string) bool {
	extra := len(full.scopes) - len(s.scopes)
	switch {
	case extra < 0 || s.global && extra > 0 || s.constant && !full.constant:
		return false
	// A C function's name does not tell its parameters.
	case s.parameters != nil && full.parameters != nil && normal(*s.parameters) != normal(*full.parameters):
		return false
	}
	return slices.EqualFunc(s.scopes, full.scopes[extra:], func(given, scope string) bool {
		rest, starts := strings.CutPrefix(scope, given)
		template := strings.HasPrefix(rest, "<") && strings.HasSuffix(rest, ">") && !strings.HasPrefix(rest, "<<")
		return starts && given != "" && (rest == "" || template || strings.HasPrefix(rest, "[abi:"))
	})
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

func withoutConst(text string) string {
	if text = withoutSpaces(strings.ReplaceAll(text, "const", "")); text == "void" {
		return ""
	}
	return text
}
