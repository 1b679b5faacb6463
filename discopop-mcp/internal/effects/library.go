package effects

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// mathFunctions touch no memory of the program. Each also stands for its float and long double forms.
var mathFunctions = strings.Fields(`sqrt cbrt pow exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2
	sinh cosh tanh hypot erf erfc fabs floor ceil round trunc fmin fmax fmod fma copysign`)

var otherPureFunctions = strings.Fields(`abs labs llabs min max isnan isinf isfinite expect`)

var fileFunctions = strings.Fields(`printf fprintf vprintf vfprintf dprintf wprintf fwprintf vwprintf vfwprintf
	scanf fscanf vscanf vfscanf wscanf fwscanf puts fputs putchar putc fputc putwc putwchar fputwc fputws
	gets fgets getchar getc fgetc getwc getwchar fgetwc fgetws ungetc ungetwc fread fwrite perror
	fopen fdopen freopen fclose fflush fseek ftell fgetpos fsetpos rewind feof ferror clearerr setbuf setvbuf
	tmpfile rename unlink open creat close read write pread pwrite lseek print println`)

var standardStreams = strings.Fields(`cout cerr clog cin wcout wcerr wclog wcin`)

func isPure(name string) bool {
	name = strings.TrimPrefix(name, "__builtin_")
	return slices.Contains(otherPureFunctions, name) || slices.Contains(mathFunctions, name) ||
		slices.Contains(mathFunctions, strings.TrimSuffix(name, "f")) || slices.Contains(mathFunctions, strings.TrimSuffix(name, "l"))
}

// unprofiledName names a call into code that was not instrumented, or returns "" if it can do no harm.
func unprofiledName(call *ast.Node) string {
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
	case call.Is("CallExpr") && isPure(callee.Name) && (callee.Func == nil || callee.Func.Body == nil) && call.Type != "void" && !strings.Contains(string(callee.Type), "char *"):
		return "" // but not some logger's log
	default:
		return callee.Name
	}
}

func performsFileIO(call *ast.Node) bool {
	if call.Is("CallExpr") {
		name := call.Callee().Name
		return slices.Contains(fileFunctions, name) || name == "remove" && len(call.Args()) == 1
	}
	return call.Any(func(n *ast.Node) bool { return strings.HasSuffix(n.Type.Class(), "fstream") })
}
