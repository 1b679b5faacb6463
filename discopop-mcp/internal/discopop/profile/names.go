package profile

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// elementPrefix marks an access through a pointer, array or member. It repeats for each level.
const elementPrefix = "GEPRESULT_"

// IsElement reports whether the profiler's name stands for memory reached through the variable.
func IsElement(name string) bool { return strings.HasPrefix(name, elementPrefix) }

// BaseName removes the marks of an element access, and leaves a linker name as it is.
func BaseName(name string) string {
	for IsElement(name) {
		name = name[len(elementPrefix):]
	}
	return name
}

// SourceName turns the profiler's name for a variable into the source's, without its scopes:
// "GEPRESULT__ZL1q" gives "q", "this1" gives "this", and C's static local "tick.calls" gives "calls".
func SourceName(name string) string {
	name = BaseName(name)
	if strings.HasPrefix(name, "_Z") {
		if tree, err := demangle.ToAST(name); err == nil {
			return unqualified(tree)
		}
	}
	if name == "this1" {
		return "this"
	}
	// LLVM tells same-named values apart with ".1", and keeps a parameter p in "p.addr".
	stem, suffix, dotted := cutLast(name, ".")
	switch {
	case !dotted || stem == "" || suffix == "":
		return name
	case suffix == "addr" || strings.HasPrefix(suffix, "coerce") || strings.Trim(suffix, "0123456789") == "":
		return SourceName(stem)
	case isTemporary(stem, suffix):
		return name
	}
	return suffix
}

// isTemporary tells clang's own values, such as "ref.tmp" and "add.ptr", from a static local.
func isTemporary(stem, suffix string) bool {
	first, _, _ := strings.Cut(stem, ".")
	switch first {
	case "ref", "agg", "exn", "ehselector", "cleanup", "arrayinit", "coerce", "incdec", "":
		return true
	}
	return first == "add" && strings.HasPrefix(suffix, "ptr")
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

func unqualified(tree demangle.AST) string {
	switch node := tree.(type) {
	case *demangle.Qualified:
		return unqualified(node.Name)
	case *demangle.TaggedName:
		return unqualified(node.Name)
	case *demangle.Template:
		return unqualified(node.Name)
	case *demangle.Clone:
		return unqualified(node.Base)
	}
	return demangle.ASTToString(tree, demangle.MaxLength(maxNameBits))
}

// maxNameBits limits a demangled name to 1 KiB: templates can make one of any length.
const maxNameBits = 10

// FunctionName turns a function's linker name into its name and signature. A C name stays as it is.
func FunctionName(name string) string {
	return demangle.Filter(name, demangle.LLVMStyle, demangle.NoRust, demangle.MaxLength(maxNameBits))
}
