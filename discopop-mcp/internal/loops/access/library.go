package access

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops/ast"
)

// A libraryKind tells what a function of the C or C++ library does.
type libraryKind int

const (
	unlisted    libraryKind = iota
	harmless                // reads its arguments
	allocates               // returns new memory
	terminates              // ends the program
	prints                  // writes to a stream
	scans                   // reads from a stream
	stateful                // keeps state between calls
	fillsFirst              // overwrites what its first argument points to
	fillsLast               // overwrites what its last pointer points to
	changesAll              // reads and writes what its arguments refer to
	forwards                // returns its argument
	synchronize             // is made for use by several threads
)

var libraryKinds = func() map[string]libraryKind {
	const math = `sqrt cbrt pow exp exp2 expm1 log log2 log10 log1p logb sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
		atanh hypot fabs floor ceil round lround llround rint lrint nearbyint trunc fmod remainder fmin fmax fdim fma copysign erf erfc
		tgamma lgamma ldexp scalbn nextafter cabs cexp csqrt creal cimag conj carg cpow clog huge_val inf nan`
	kinds := map[string]libraryKind{}
	for name := range strings.FieldsSeq(math) {
		kinds[name], kinds[name+"f"], kinds[name+"l"] = harmless, harmless, harmless
	}
	for kind, names := range map[libraryKind]string{
		harmless: `abs labs llabs div min max clamp minmax lerp midpoint gcd lcm isnan isinf isinf_sign isfinite signbit norm real imag arg polar
			strlen strnlen strcmp strncmp strcasecmp strchr strrchr strstr memcmp memchr atoi atol atof strtol strtoul strtod stoi stol stod
			isalpha isdigit isalnum isspace isupper islower ispunct isprint tolower toupper __ctype_b_loc __errno_location
			popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll parity bswap32 bswap64 expect prefetch assume rotl rotr bit_cast
			accumulate reduce inner_product transform_reduce count count_if find find_if all_of any_of none_of equal distance
			min_element max_element lower_bound upper_bound binary_search is_sorted make_pair make_tuple to_string size ssize
			lowest epsilon infinity quiet_NaN free now duration_cast clock time omp_get_wtime omp_get_thread_num omp_get_num_threads
			setw setprecision setfill usleep sleep nanosleep sleep_for`,
		allocates:  `malloc calloc aligned_alloc alloca strdup make_unique make_shared`,
		terminates: `exit _Exit _exit quick_exit abort terminate __assert_fail __assert_rtn __builtin_unreachable __builtin_trap err errx`,
		prints: `printf fprintf vprintf vfprintf dprintf puts fputs putchar putc fputc fwrite write fflush perror print println wprintf
			putchar_unlocked putc_unlocked __printf_chk __fprintf_chk`,
		scans: `scanf fscanf getchar getc fgetc fgets fread read getline getdelim ungetc fseek getchar_unlocked getc_unlocked`,
		stateful: `rand srand random srandom drand48 lrand48 mrand48 srand48 strtok localtime gmtime asctime ctime tmpnam setenv putenv
			setlocale readdir`,
		fillsFirst: `memset memcpy memmove bzero strcpy strncpy sprintf snprintf fill fill_n iota generate generate_n gettimeofday`,
		fillsLast:  `copy copy_n copy_if transform partial_sum reverse_copy frexp modf clock_gettime`,
		changesAll: `swap iter_swap swap_ranges exchange sort stable_sort partial_sort nth_element qsort reverse rotate shuffle unique remove
			remove_if partition for_each next_permutation push_heap pop_heap make_heap strcat strncat realloc rand_r erand48 nrand48
			jrand48 strtok_r sincos sscanf advance`,
		forwards:    `move forward as_const`,
		synchronize: `pthread_mutex_lock pthread_mutex_unlock omp_set_lock omp_unset_lock`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = kind
		}
	}
	return kinds
}()

func among(name, list string) bool { return slices.Contains(strings.Fields(list), name) }

// pointerLike reports whether a library class refers to memory that it shares with its copies.
func pointerLike(t ast.Type) bool {
	class := t.Class()
	return strings.HasSuffix(class, "iterator") || among(class, "__wrap_iter unique_ptr shared_ptr __shared_ptr __shared_ptr_access span")
}

func isStream(t ast.Type) bool { return strings.HasSuffix(t.Class(), "stream") }

// library handles a call of a function without source. Its object is the
// receiver of a method, or the left operand of an operator.
func (w *walker) library(n *ast.Node, object argument, args []argument) value {
	name := n.Callee().Name
	if object.node != nil {
		return w.method(n, name, object, args)
	}
	kind, listed := libraryKinds[name]
	if !listed {
		name = strings.TrimPrefix(name, "__builtin_")
		kind = libraryKinds[name]
	}
	if f := n.Callee().Func; f != nil && f.Body != nil {
		kind = harmless // the project's own min or max
	}
	switch {
	case kind == forwards && len(args) == 1:
		return args[0].value
	case len(args) == 1 && args[0].at != nil && among(name, "begin end cbegin cend data get"):
		return w.method(n, name, args[0], nil)
	case kind == synchronize, kind == terminates, strings.HasPrefix(name, "__sync_"), strings.HasPrefix(name, "atomic_"):
		return value{}
	case kind == prints:
		w.effect(n, Output, name)
	case kind == scans:
		w.effect(n, Input, name)
	case kind == stateful:
		w.effect(n, HiddenState, name)
	case kind == unlisted && strings.HasPrefix(name, "_mm"): // vector intrinsics
	case kind == unlisted && n.Callee().Func == nil:
		w.effect(n, Opaque, w.frame.fn.File.Source(n.Callee()))
	case kind == unlisted:
		w.effect(n, Opaque, name)
	}
	operands := w.passTo(n, name, kind, args)
	switch {
	case kind == allocates:
		return allocation()
	case len(args) > 0 && args[0].target != nil && among(name, "min_element max_element find find_if lower_bound upper_bound strchr strrchr strstr memchr"):
		return value{target: args[0].target.shifted(w.unknown())}
	case kind == harmless && len(args) > 0 && len(operands) == len(args):
		return value{number: w.opaque(name, nil, operands...)}
	}
	return value{}
}

// passTo records what a library function does to its arguments, and returns the integers among them.
func (w *walker) passTo(n *ast.Node, name string, kind libraryKind, args []argument) (operands []Poly) {
	filled := -1
	for i, arg := range args {
		if kind == fillsFirst && i == 0 || kind == fillsLast && arg.target != nil {
			filled = i
		}
	}
	for i, arg := range args {
		memory := w.reach(arg, name)
		constant := arg.node.Type.IsConst()
		switch {
		case memory == nil:
		case i == filled:
			w.libraryWrite(memory, arg.node, n, name)
			continue
		case kind == fillsFirst && filled == 0 && args[0].target != nil && memory.Meets(args[0].target) && !strings.HasPrefix(name, "mem"):
			continue // the end of the range
		case !constant && (kind == changesAll || kind == unlisted && !isStream(arg.node.Type)):
			w.record(memory, arg.node, false).Library = name
			w.libraryWrite(memory, arg.node, n, name).Guessed = kind == unlisted
			continue
		}
		if v := w.inspect(arg, name); v.number != nil {
			operands = append(operands, v.number)
		}
	}
	return operands
}

// reach returns the memory that a library function can get at through an argument.
func (w *walker) reach(arg argument, name string) *Ref {
	switch {
	case arg.target != nil && len(arg.target.Path) > 0 && arg.target.Path[len(arg.target.Path)-1].Field == "" && !among(name, "iter_swap frexp modf sincos rand_r"):
		// Any number of elements from there on: like the counter of an inner loop.
		return arg.target.shifted(single(rangeSymbol))
	case arg.target != nil:
		return arg.target
	}
	return arg.at
}

func (w *walker) libraryWrite(r *Ref, target, call *ast.Node, name string) *Access {
	a := w.store(r, target, call, value{})
	a.Library = name
	return a
}

// inspect records that a library function reads an argument, and may call it if it is a function.
func (w *walker) inspect(arg argument, name string) value {
	if callback := callbackOf(arg.node); callback != nil && name != "" {
		w.either(arg.node, nil, func(n *ast.Node) bool { w.enter(callback, n, nil, nil); return false })
	}
	if arg.at != nil {
		return w.load(arg.at, arg.node)
	}
	if memory := w.reach(arg, name); memory != nil && name != "" && name != "free" {
		w.record(memory, arg.node, false).Library = name
	}
	return arg.value
}

func callbackOf(n *ast.Node) *ast.Function {
	for n = n.Bare(); n.Is("CXXConstructExpr") && len(n.Kids) == 1; {
		n = n.Kid(0).Bare()
	}
	if v := n.Variable(); v != nil {
		n = v.Init.Bare()
	}
	if n.Is("LambdaExpr", "DeclRefExpr") && n.Func != nil && n.Func.Body != nil {
		return n.Func
	}
	return nil
}
