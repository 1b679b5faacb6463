package syntax

import (
	"strings"
	"testing"
)

const (
	source = "static int n;\nint f(int x) { return n + x; }\n"
	dump   = `{"id":"0x1","kind":"TranslationUnitDecl","inner":[
{"id":"0x2","kind":"VarDecl","loc":{"offset":11,"file":"../src/a.c","tokLen":1},"name":"n","mangledName":"n","type":{"qualType":"int"},"storageClass":"static"},
{"id":"0x3","kind":"FunctionDecl","loc":{"offset":18,"tokLen":1},"range":{"begin":{"offset":14}},"name":"f","mangledName":"f","inner":[
 {"id":"0x4","kind":"ParmVarDecl","name":"x","type":{"qualType":"num","desugaredQualType":"int"}},
 {"kind":"CompoundStmt","range":{"begin":{"offset":27},"end":{"offset":43,"tokLen":1}},"inner":[
  {"kind":"ReturnStmt","range":{"begin":{"offset":29},"end":{"offset":40,"tokLen":1}},"inner":[
   {"kind":"BinaryOperator","opcode":"+","range":{"begin":{"offset":36},"end":{"offset":40,"tokLen":1}},"inner":[
    {"kind":"DeclRefExpr","referencedDecl":{"id":"0x2","kind":"VarDecl","name":"n"}},
    {"kind":"DeclRefExpr","referencedDecl":{"id":"0x4","kind":"ParmVarDecl","name":"x"}}]}]}]}]}]}`
)

func TestReadLinksUnitsAndPicksTheRightFile(t *testing.T) {
	files := []*File{NewFile(1, "/p/other/a.c", []byte(source)), NewFile(2, "/p/src/a.c", []byte(source))}
	program, err := Read(strings.NewReader(dump+"\n"+dump), files)
	if err != nil || len(program.Functions) != 1 || len(program.Globals) != 2 {
		t.Fatalf("want one function, and a static for each unit; got %+v, %v", program, err)
	}
	f := program.Functions[0]
	sum := f.Body.Kid(0).Kid(0)
	if f.File.ID != 2 || f.File.Source(sum) != "n + x" || f.File.Line(sum.Begin) != 2 || f.Start != 14 {
		t.Errorf("got %q in file %d", f.File.Source(sum), f.File.ID)
	}
	if sum.Kid(0).Var != program.Globals[0] || sum.Kid(1).Var != f.Params[0] || f.Params[0].Type != "int" {
		t.Errorf("variables are not linked: %+v", sum.Kids)
	}
	if end, ok := f.File.StatementEnd(f.Body.Kid(0)); !ok || source[end-1] != ';' {
		t.Errorf("the statement ends at %d", end)
	}
}

func TestReadKeepsWhatPrecedesDamage(t *testing.T) {
	program, err := Read(strings.NewReader(dump+dump[:100]), []*File{NewFile(1, "/p/src/a.c", []byte(source))})
	if err == nil || len(program.Functions) != 1 {
		t.Errorf("got %d functions, %v", len(program.Functions), err)
	}
}

func TestType(t *testing.T) {
	for text, want := range map[Type]string{
		"const double *__restrict":          "pointer",
		"double (*)[8]":                     "pointer",
		"double *[8]":                       "array",
		"int (&)[3]":                        "array reference",
		"const unsigned long":               "number",
		"double &":                          "number reference",
		"std::vector<int *>":                "",
		"std::function<void (*)(int &)> &&": "reference",
	} {
		var got []string
		for i, is := range []bool{text.IsPointer(), text.IsArray(), text.IsNumber(), text.IsReference()} {
			if is {
				got = append(got, []string{"pointer", "array", "number", "reference"}[i])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
	if got := Type("const std::map<int, std::vector<a::b>> &").Class(); got != "map" {
		t.Errorf("class %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(dump, source)
	f.Fuzz(func(t *testing.T, dump, source string) {
		program, _ := Read(strings.NewReader(dump), []*File{NewFile(1, "/p/src/a.c", []byte(source))})
		for _, fn := range program.Functions {
			fn.Body.Walk(func(n *Node) bool {
				if n.Begin < 0 || n.Begin > n.End || n.End > len(source) {
					t.Fatalf("%s lies at %d to %d of %d", n.Kind, n.Begin, n.End, len(source))
				}
				fn.File.Source(n)
				fn.File.StatementEnd(n)
				fn.File.StartsLine(n.Begin)
				return true
			})
		}
	})
}
