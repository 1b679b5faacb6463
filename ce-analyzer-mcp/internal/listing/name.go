package listing

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Demangle spells an Itanium C++ symbol as c++filt does, and returns any other as it is.
func Demangle(symbol string) string {
	// A short symbol can stand for an exponentially long name.
	const maxLengthLog2 = 16
	if !strings.HasPrefix(symbol, "_Z") {
		return symbol
	}
	return demangle.Filter(symbol, demangle.Verbose, demangle.NoRust, demangle.MaxLength(maxLengthLog2))
}

// signatureOf demangles a label and drops what tells the parts of one function apart.
func signatureOf(label string) string {
	signature := Demangle(label)
	for _, mark := range []string{" [clone ", " [base object", " [complete object", " [deleting destructor", " (."} {
		signature, _, _ = strings.Cut(signature, mark)
	}
	if dot := strings.IndexByte(signature, '.'); dot > 0 && !strings.Contains(signature, "(") {
		return signature[:dot] // As in main.cold.
	}
	return signature
}

// name is a signature without its return type, ABI tags and spaces.
type name struct {
	// For "int ns::f<int>(int) const": "ns::f<int>", "ns::f", "(int)" and "const".
	qualified, bare, parameters, qualifiers string
}

func parseName(signature string) name {
	var n name
	head := strings.TrimSpace(signature)
	if open, end := lastGroup(head); open > 0 && !strings.HasSuffix(head[:open], "operator") && !strings.Contains(head[end:], "::") {
		head, n.parameters, n.qualifiers = strings.TrimSpace(head[:open]), unspaced(head[open:end]), unspaced(head[end:])
	}
	var qualified, bare []byte
	depth := 0
	for i := 0; i < len(head); i++ {
		c, rest := head[i], head[i:]
		if depth == 0 && startsOperator(rest) && (i == 0 || !isSymbol(head[i-1])) {
			rest = unspaced(rest)
			qualified = append(qualified, rest...)
			// No operator's own name ends in a letter and then ">", as a template argument does.
			if open := strings.LastIndexByte(rest[:min(len(rest), len("operator<<=<"))], '<'); open > len("operator") && strings.HasSuffix(rest, ">") {
				rest = rest[:open]
			}
			bare = append(bare, rest...)
			break
		}
		switch {
		case strings.HasPrefix(rest, "[abi:"):
			i += max(strings.IndexByte(rest, ']'), 0)
			continue
		case c == ' ' && depth == 0 && !strings.HasPrefix(rest, " const::"):
			qualified, bare = qualified[:0], bare[:0]
			continue
		case c == ' ':
			continue
		case strings.IndexByte("<({[", c) >= 0:
			depth++
		}
		if qualified = append(qualified, c); depth == 0 {
			bare = append(bare, c)
		} else if strings.IndexByte(">)}]", c) >= 0 {
			depth--
		}
	}
	n.qualified, n.bare = string(qualified), string(bare)
	return n
}

func startsOperator(text string) bool {
	rest, ok := strings.CutPrefix(text, "operator")
	return ok && rest != "" && !isSymbol(rest[0])
}

// lastGroup finds the last parenthesized group of text, or returns 0, 0.
func lastGroup(text string) (open, end int) {
	end = strings.LastIndexByte(text, ')') + 1
	for depth, i := 0, end-1; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return i, end
			}
		}
	}
	return 0, 0
}

func unspaced(text string) string { return strings.ReplaceAll(text, " ", "") }

// PlainName is the last component of a function's name, as its definition spells it.
func PlainName(signature string) string {
	bare := parseName(signatureOf(signature)).bare
	return bare[strings.LastIndexByte(bare, ':')+1:]
}

// ShortName is a signature without its return type, template arguments and parameters.
func ShortName(signature string) string {
	return strings.TrimPrefix(strings.ReplaceAll(parseName(signature).bare, "::::", "::"), "::")
}

// scopeName is the class or namespace that a qualified name puts a function in.
func scopeName(signature string) string {
	parts := strings.Split(ShortName(signatureOf(signature)), "::")
	if len(parts) < 2 {
		return ""
	}
	return parts[len(parts)-2]
}

// How well a query fits a name.
const (
	noFit     = iota
	tailFit   // It leaves out namespaces or classes.
	scopeFit  // It has the whole scope.
	entireFit // It has the parameters and qualifiers too.
)

func (n name) fit(query name) int {
	// People write "const int*" where demanglers write "int const*".
	withoutConst := func(parameters string) string {
		return strings.Replace(strings.ReplaceAll(parameters, "const", ""), "(void)", "()", 1)
	}
	if query.parameters != "" && withoutConst(n.parameters) != withoutConst(query.parameters) ||
		query.qualifiers != "" && query.qualifiers != n.qualifiers {
		return noFit
	}
	wanted, global := strings.CutPrefix(query.qualified, "::")
	spellings := []string{n.qualified, n.bare}
	switch {
	case n.qualified == wanted && query.parameters != "" && n.parameters == query.parameters && n.qualifiers == query.qualifiers:
		return entireFit
	case slices.Contains(spellings, wanted):
		return scopeFit
	case !global && slices.ContainsFunc(spellings, func(s string) bool { return strings.HasSuffix(s, "::"+wanted) }):
		return tailFit
	}
	return noFit
}

// Find returns the functions that a plain, qualified or mangled name fits best, and those that it fits less well.
func (l *Listing) Find(query string) (best, others []*Function) {
	signature := signatureOf(strings.Trim(strings.TrimSuffix(query, ":"), ` "`))
	wanted, bestFit := parseName(signature), tailFit
	for _, f := range l.Functions {
		if f.Signature == signature && wanted.parameters != "" {
			return []*Function{f}, nil
		}
		switch fit := parseName(f.Signature).fit(wanted); {
		case fit > bestFit:
			bestFit, best, others = fit, []*Function{f}, append(others, best...)
		case fit == bestFit:
			best = append(best, f)
		case fit != noFit:
			others = append(others, f)
		}
	}
	return best, others
}

// SameFunction reports whether a symbol, mangled or not, belongs to f.
func (f *Function) SameFunction(symbol string) bool { return signatureOf(symbol) == f.Signature }
