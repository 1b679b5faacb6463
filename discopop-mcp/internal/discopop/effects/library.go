package effects

import (
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
)

var standardStreams = strings.Fields(`cout cerr clog cin wcout wcerr wclog wcin`)

// unprofiledName names a call into code that was not instrumented, or returns "" if it can do no harm.
func unprofiledName(call *syntax.Node) string {
	switch call.Kind {
	case "CXXNewExpr":
		return "operator new"
	case "CXXDeleteExpr":
		return "operator delete"
	case "AtomicExpr":
		return "an atomic operation"
	case "GCCAsmStmt":
		return "asm"
	case "CXXConstructExpr", "CXXTemporaryObjectExpr":
		// Those that the compiler writes for a plain struct are noexcept, and take at most the struct.
		if strings.Contains(call.Op, "noexcept") && len(call.Kids) < 2 && !strings.Contains(string(call.Type), "std::") {
			return ""
		}
		return call.Type.Class()
	}
	switch callee := call.Callee(); {
	case callee.Var != nil || callee.Name == "":
		return strings.TrimSpace(callee.Name + " (call through a function pointer)")
	case memory.OnlyFinds(call):
		return ""
	case callee.Name == "operator=" && callee.Func != nil && callee.Func.Symbol != "" && strings.Contains(callee.Func.Type, "noexcept"):
		return "" // the compiler's own for one of the project's structs, which counts as a write
	case call.Is("CallExpr") && access.IsPure(callee.Name) && (callee.Func == nil || callee.Func.Body == nil) && call.Type != "void" && !strings.Contains(string(callee.Type), "char *"):
		return "" // but not some logger's log
	default:
		return callee.Name
	}
}

func performsFileIO(call *syntax.Node) bool {
	if call.Is("CallExpr") {
		name := call.Callee().Name
		return access.IsFileIO(name) || name == "remove" && len(call.Args()) == 1
	}
	return call.Any(func(n *syntax.Node) bool { return strings.HasSuffix(n.Type.Class(), "fstream") })
}
