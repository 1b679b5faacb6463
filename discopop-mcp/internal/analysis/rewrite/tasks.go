package rewrite

// A recursion that divides its work runs its top levels as tasks.
//
//	long count(const node *n) { ... return count(n->left) + count(n->right); }
//
// becomes count_serial, which is the function as it was, and
//
//	static long count_tasks(int levels, const node *n) {
//	  if (levels == 0) return count_serial(n);
//	  ...
//	  long first, second;
//	  #pragma omp task default(shared)
//	  first = count_tasks(levels - 1, n->left);
//	  second = count_tasks(levels - 1, n->right);
//	  #pragma omp taskwait
//	  return first + second;
//	}
//
//	long count(const node *n) {
//	  long result;
//	  #pragma omp parallel
//	  #pragma omp single
//	  result = count_tasks(8, n);
//	  return result;
//	}
//
// Below the cut-off the code costs what it did. Two cut-offs are offered, and trials choose.

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

// The cut-offs, for a recursion that splits in two or three, and for one that loops over its branches.
var narrowLevels, wideLevels = []int{6, 11}, []int{2, 4}

// A recursion is a function while its tasks are written. Its target's Body describes one call.
type recursion struct {
	*target
	calls []*syntax.Node
	// result is the type that the function returns, or "" for void.
	result string
	// loop is the outermost loop round the calls, or nil.
	loop *syntax.Node
	// halved are the arrays that the calls divide between them.
	halved []*syntax.Var
}

func tasksFor(c *context, fn *syntax.Function) (found []edit.Suggestion, declined Declined) {
	for choice := range narrowLevels {
		r := recursionOf(c, fn)
		if r == nil {
			return nil, declined
		}
		levels := narrowLevels[choice]
		if r.loop != nil {
			levels = wideLevels[choice]
		}
		s, err := r.suggest(levels)
		if failed := precondition(""); errors.As(err, &failed) {
			return nil, Declined{fn.File.Place(fn.Begin), Tasks, string(failed)}
		} else if err != nil {
			return nil, declined
		}
		found = append(found, s)
	}
	return found, declined
}

// recursionOf returns nil unless a call of fn can make several more.
func recursionOf(c *context, fn *syntax.Function) *recursion {
	r := &recursion{}
	fn.Body.Walk(func(n *syntax.Node) bool {
		if n.Is("CallExpr", "CXXMemberCallExpr") && n.Callee().Func == fn {
			r.calls = append(r.calls, n)
		}
		return true
	})
	if len(r.calls) == 0 || fn.Lambda {
		return nil
	}
	for n := r.calls[0]; n != nil; n = n.Parent {
		if n.IsLoop() && !n.RunsOnce() {
			r.loop = n
		}
	}
	if len(r.calls) == 1 && r.loop == nil {
		return nil
	}
	once := &syntax.Node{Kind: "WhileStmt", Begin: fn.Body.Begin, End: fn.Body.End, Kids: []*syntax.Node{nil, fn.Body}}
	r.target = &target{
		source: source{style: c.styleAt(fn, fn.Body), file: fn.File}, context: c, Body: access.Walk(fn, once, c.analysis.Resolve, nil),
	}
	return r
}

func (r *recursion) suggest(levels int) (s edit.Suggestion, err error) {
	fn := r.Func
	sig, err := r.signature()
	if err != nil {
		return s, err
	}
	if err := cmp.Or(r.movable(fn.Start, fn.Body.End), r.callsAreIndependent()); err != nil {
		return s, err
	}
	for _, word := range identifier.FindAllString(string(r.file.Text), -1) {
		r.taken[word] = r.taken[word] || strings.HasPrefix(word, sig.name)
	}
	serialName, tasksName, left := r.derived(sig.name, "serial"), r.derived(sig.name, "tasks"), r.name("levels")
	atomics := slices.Clone(r.edits)
	callAs := func(name, first string) {
		for _, call := range r.calls {
			end := call.Callee().End
			r.put(end-len(sig.name), end, name)
			if open := end + strings.IndexByte(string(r.file.Text[end:]), '(') + 1; first != "" {
				r.put(open, open, first+strings.Repeat(", ", min(len(call.Args()), 1)))
			}
		}
	}
	callAs(serialName, "")
	serial := sig.helper(serialName, "") + r.text(fn.Body)

	r.edits = atomics
	callAs(tasksName, left+" - 1")
	if r.loop != nil {
		err = r.spawnInLoop()
	} else {
		err = r.spawnGroup()
	}
	if err != nil {
		return s, err
	}
	cutOff := r.control("if", "%s == 0", left) + " return " + serialName + "(" + sig.arguments + ");"
	if r.result == "" {
		cutOff = r.block(r.control("if", "%s == 0", left), serialName+"("+sig.arguments+");", "return;")
	}
	begin, _ := r.withComments(fn.Body.Kid(0))
	_, end := r.withComments(fn.Body.Kid(-1))
	body := strings.Trim(r.excerpt(begin, end), "\n")
	if r.c89 && (fn.Body.Kid(0).Is("DeclStmt") || r.result != "" && r.loop == nil && fn.Body.Kid(0).Holds(r.calls[0])) {
		body = r.block("", body)
	}
	reason := fmt.Sprintf("The top %d levels of the recursion run as tasks; below them, the calls are too small for that.", levels)
	tasks := lines(r.explain(reason), sig.helper(tasksName, "int "+left)+r.block("", cutOff, body))

	entry := fmt.Sprintf("%s(%s);", tasksName, strings.TrimSuffix(fmt.Sprintf("%d, %s", levels, sig.arguments), ", "))
	start := lines("#pragma omp parallel", "#pragma omp single")
	if r.result == "" {
		entry = lines(start, entry)
	} else {
		result := r.name("result", "answer")
		entry = lines(spelling{before: r.result}.declare(result)+r.zero(r.calls[0].Type)+";", start, result+" = "+entry, "return "+result+";")
	}
	r.edits = nil
	r.put(fn.Start, fn.Body.End, serial+"\n\n"+tasks+"\n\n"+sig.whole+r.block("", entry))
	// The loops that the tasks run need no threads of their own.
	covered := []evidence.Place{r.file.Place(fn.Begin)}
	r.analysis.Reach(fn, fn.Body, func(n *syntax.Node) bool {
		if !n.IsLoop() {
			return true
		}
		if i := slices.IndexFunc(r.analysis.Loops, func(l *loops.Loop) bool { return l.Node == n }); i >= 0 {
			covered = append(covered, r.analysis.Loops[i].Place)
		}
		return true
	})
	return edit.Suggestion{
		Kind: Tasks, Loops: covered, Edits: r.edits, Pragma: r.pragma,
		Reason: reason, Assumptions: r.fix.Assumptions, Costs: r.fix.Costs,
	}, nil
}

// A signature is a function's text up to its body.
type signature struct {
	whole, prefix, name, rest string
	// arguments passes the parameters on.
	arguments string
}

var (
	specifierWord = regexp.MustCompile(`\b(static|inline|extern)\s+`)
	specialWord   = regexp.MustCompile(`\b(auto|constexpr|friend)\b`)
)

func (r *recursion) signature() (s signature, err error) {
	fn := r.Func
	s.name = fn.Name[strings.LastIndex(fn.Name, ":")+1:]
	s.whole, s.prefix = r.excerpt(fn.Start, fn.Body.Begin), r.excerpt(fn.Start, fn.Begin)
	s.rest = strings.TrimPrefix(s.whole, s.prefix+s.name)
	r.result = strings.Join(strings.Fields(specifierWord.ReplaceAllString(s.prefix, "")), " ")
	_, notGeneric := r.resolved("int")
	plainResult := plainType.MatchString(r.result) && !strings.HasSuffix(r.result, "::") && !specialWord.MatchString(r.result)
	passable := !strings.Contains(s.rest, "...") && !strings.Contains(s.rest, "&&") && !strings.Contains(s.rest, ";")
	if plainBody := fn.Body.Is("CompoundStmt") && r.file.Spells(fn.Begin, s.name); !notGeneric || fn.Virtual || !plainBody || !plainResult || !passable {
		return s, declinef("Only a plain function, or a method that is defined in its class, can get a version with tasks.")
	}
	var names []string
	for _, v := range fn.Params {
		if names = append(names, v.Name); v.Name == "" {
			return s, errOtherShape
		}
	}
	s.arguments = strings.Join(names, ", ")
	if r.result == "void" {
		r.result = ""
	} else if r.storedSize(r.calls[0].Type, 0) == 0 {
		return s, declinef("The result of %s cannot be kept in a variable until its task ends.", edit.Quote(s.name))
	}
	if fn.Class == "" {
		s.prefix = "static " + specifierWord.ReplaceAllString(s.prefix, "")
	}
	for _, call := range r.calls {
		inMacro := !edit.Isolated(call) || call.Callee().BeginsInMacro || call.Callee().EndsInMacro
		if inMacro || call.Kid(-1).Is("CXXDefaultArgExpr") {
			return s, declinef("A macro or a default argument hides a part of the call on line %d.", r.line(call))
		}
	}
	return s, nil
}

// helper returns the signature under another name, and with another parameter in front.
func (s signature) helper(name, first string) string {
	open, rest, _ := strings.Cut(s.rest, "(")
	if first != "" && s.arguments != "" {
		first += ", "
	} else if first != "" {
		rest = rest[strings.IndexByte(rest, ')'):]
	}
	return s.prefix + name + open + "(" + first + rest
}
