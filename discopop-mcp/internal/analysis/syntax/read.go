package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type rawPos struct {
	Offset    *int    `json:"offset"`
	File      string  `json:"file"`
	TokLen    int     `json:"tokLen"`
	Spelling  *rawPos `json:"spellingLoc"`
	Expansion *rawPos `json:"expansionLoc"`
	MacroArg  bool    `json:"isMacroArgExpansion"`
}

// used returns the place of a token, or of the macro that produced it.
func (p *rawPos) used() *rawPos { return cmp.Or(p.Expansion, p) }

type rawType struct {
	Written   string `json:"qualType"`
	Desugared string `json:"desugaredQualType"`
}

func (t rawType) resolved() Type { return Type(intern(cmp.Or(t.Desugared, t.Written))) }

type rawNode struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Loc   rawPos `json:"loc"`
	Range struct {
		Begin rawPos `json:"begin"`
		End   rawPos `json:"end"`
	} `json:"range"`
	Name      string         `json:"name"`
	Symbol    string         `json:"mangledName"`
	Type      rawType        `json:"type"`
	Compute   *rawType       `json:"computeResultType"`
	CtorType  *rawType       `json:"ctorType"`
	Opcode    string         `json:"opcode"`
	CastKind  string         `json:"castKind"`
	Value     jsontext.Value `json:"value"`
	Category  string         `json:"valueCategory"`
	Storage   string         `json:"storageClass"`
	TLS       string         `json:"tls"`
	Init      string         `json:"init"`
	Previous  string         `json:"previousDecl"`
	Member    string         `json:"referencedMemberDecl"`
	Label     string         `json:"declId"`
	Target    string         `json:"targetLabelDeclId"`
	Ref       *rawNode       `json:"referencedDecl"`
	Field     *rawNode       `json:"anyInit"`
	Arrow     bool           `json:"isArrow"`
	Postfix   bool           `json:"isPostfix"`
	Implicit  bool           `json:"isImplicit"`
	Unwritten bool           `json:"implicit"`
	HasElse   bool           `json:"hasElse"`
	Virtual   bool           `json:"virtual"`
	Inner     []*rawNode     `json:"inner"`
}

func intern(s string) string { return unique.Make(s).Value() }

// Read parses the dumps of any number of translation units, one after the
// other. Functions outside files are left without a body. On an error, the
// program holds what came before it.
func Read(r io.Reader, files []*File) (*Program, error) {
	l := newLinker("")
	for _, file := range files {
		file.Pragmas = file.writtenPragmas()
		l.addFile(file)
	}
	return l.program, l.readUnits(r)
}

func newLinker(home string) *linker {
	return &linker{home: home, program: &Program{byPath: map[string]*File{}}, functions: map[string]*Function{}, globals: map[string]*Var{}}
}

func (l *linker) addFile(file *File) {
	l.program.Files, l.program.byPath[file.Path] = append(l.program.Files, file), file
}

func (l *linker) readUnits(r io.Reader) error {
	dec := jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for dec.PeekKind() != 0 {
		l.unit++
		l.vars, l.funcs, l.members, l.lastFile = map[string]*Var{}, map[string]*Function{}, nil, ""
		err := l.readUnit(dec)
		l.linkMembers()
		if err != nil {
			return fmt.Errorf("syntax tree %d: %w", l.unit, err)
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("after syntax tree %d: %w", l.unit, err)
	}
	return nil
}

// A linker turns raw nodes into a Program. Clang's ids hold within one unit.
type linker struct {
	home      string // where the relative names of our own dumps start
	program   *Program
	functions map[string]*Function // by linkName
	globals   map[string]*Var

	unit     int
	vars     map[string]*Var
	funcs    map[string]*Function
	members  []memberUse
	lastFile string
}

// A memberUse waits for its declaration, which a class may put after the use.
type memberUse struct {
	node *Node
	id   string
}

// readUnit decodes one top-level declaration at a time, to bound memory.
func (l *linker) readUnit(dec *jsontext.Decoder) error {
	if err := expect(dec, '{'); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		key, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if key.String() != "inner" {
			if err := dec.SkipValue(); err != nil {
				return err
			}
			continue
		}
		if err := expect(dec, '['); err != nil {
			return err
		}
		for dec.PeekKind() != ']' {
			var raw rawNode
			if err := json.UnmarshalDecode(dec, &raw); err != nil {
				return err
			}
			l.declare(&raw, "")
		}
		if err := expect(dec, ']'); err != nil {
			return err
		}
	}
	return expect(dec, '}')
}

func expect(dec *jsontext.Decoder, want jsontext.Kind) error {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() != want {
		return errors.New("not a JSON dump of clang")
	}
	return err
}

func (l *linker) linkMembers() {
	for _, use := range l.members {
		use.node.Var, use.node.Func = l.vars[use.id], l.funcs[use.id]
	}
}

func isFunction(kind string) bool {
	return slices.Contains([]string{"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl", "CXXConversionDecl"}, kind)
}

// declare takes a declaration outside any function's statements.
func (l *linker) declare(raw *rawNode, class string) {
	if raw == nil {
		return
	}
	l.lastFile = cmp.Or(raw.Loc.used().File, l.lastFile)
	switch {
	case isFunction(raw.Kind):
		l.function(raw, class, nil)
	case raw.Kind == "VarDecl":
		l.global(raw)
	case raw.Kind == "FieldDecl":
		l.vars[raw.ID] = &Var{Name: raw.Name, Type: raw.Type.resolved(), Field: true}
	default:
		if strings.Contains(raw.Kind, "Record") || strings.Contains(raw.Kind, "ClassTemplate") {
			class = raw.Name
		}
		for _, inner := range raw.Inner {
			l.declare(inner, class)
		}
		l.record(raw)
	}
}

// record lists the fields of a class, once they are declared.
func (l *linker) record(raw *rawNode) {
	record := &Record{Name: raw.Name}
	for _, inner := range raw.Inner {
		if inner != nil && inner.Kind == "FieldDecl" {
			record.Fields = append(record.Fields, l.vars[inner.ID])
			l.vars[inner.ID].Record = record
		}
	}
	if record.Fields != nil {
		l.program.Records = append(l.program.Records, record)
	}
}

// linkName is equal for the declarations of one entity in all units.
func (l *linker) linkName(raw *rawNode, member bool) string {
	internal := raw.Storage == "static" && !member || strings.Contains(raw.Symbol, "_GLOBAL__N") || strings.Contains(raw.Symbol, "$_")
	if internal || raw.Symbol == "" {
		return strconv.Itoa(l.unit) + " " + cmp.Or(raw.Symbol, raw.ID)
	}
	return raw.Symbol
}

func (l *linker) global(raw *rawNode) {
	name := l.linkName(raw, strings.HasPrefix(raw.Symbol, "_ZN") && !strings.Contains(raw.Symbol, "L"+strconv.Itoa(len(raw.Name))+raw.Name))
	v := cmp.Or(l.vars[raw.Previous], l.globals[name])
	if used := l.vars[raw.ID]; v == nil || v.Library {
		v = cmp.Or(v, used, &Var{}) // a class may use a static member that it declares later
		*v = Var{Name: raw.Name, Static: true, ThreadLocal: raw.TLS != ""}
		l.globals[name] = v
		l.program.Globals = append(l.program.Globals, v)
	}
	l.vars[raw.ID] = v
	if v.Type == "" || raw.Storage != "extern" {
		v.Type = raw.Type.resolved()
	}
	if file := l.locate(raw); file != nil && raw.Init != "" && v.Init == nil {
		v.File = file
		b := builder{linker: l, file: file, end: len(file.Text)}
		v.Decl = b.node(raw, nil)
	}
}

// function declares raw, and reads its body unless an earlier unit had it.
func (l *linker) function(raw *rawNode, class string, outer *builder) *Function {
	name := l.linkName(raw, raw.Kind != "FunctionDecl")
	f := cmp.Or(l.funcs[raw.Previous], l.funcs[raw.ID], l.functions[name])
	if f == nil {
		f = &Function{}
	}
	if f.Symbol == "" { // new, or so far only used: a class may call a method that it declares later
		f.Name, f.Symbol, f.Type = raw.Name, raw.Symbol, raw.Type.Written
		if raw.Kind != "FunctionDecl" && class != "" {
			f.Class, f.Name = class, class+"::"+raw.Name
		}
	}
	l.functions[name], l.funcs[raw.ID] = f, f
	f.Virtual = f.Virtual || raw.Virtual || slices.ContainsFunc(raw.Inner, func(n *rawNode) bool { return n != nil && n.Kind == "OverrideAttr" })
	body := slices.IndexFunc(raw.Inner, func(n *rawNode) bool { return n != nil && (n.Kind == "CompoundStmt" || n.Kind == "CXXTryStmt") })
	// A template's pattern has no linker name; its instances follow it.
	if body < 0 || f.Body != nil || raw.Symbol == "" || raw.Implicit {
		return f
	}
	var file *File
	if outer != nil {
		file = outer.file
	} else if file = l.locate(raw); file == nil {
		return f
	}
	b := builder{linker: l, file: file, owner: f, end: len(file.Text)}
	if whole := raw.Inner[body].Range.End.used(); whole.Offset != nil {
		b.end = min(b.end, *whole.Offset+whole.TokLen)
	}
	if at := raw.Loc.used().Offset; at != nil {
		b.begin = max(0, min(*at, b.end))
	}
	f.File, f.Start, f.Begin = file, b.begin, b.begin
	if at := raw.Range.Begin.used().Offset; at != nil && *at >= 0 {
		f.Start = min(*at, b.begin)
	}
	for _, inner := range raw.Inner {
		switch {
		case inner == nil:
		case inner.Kind == "ParmVarDecl":
			f.Params = append(f.Params, b.node(inner, nil).Var)
		case inner.Kind == "CXXCtorInitializer":
			f.Inits = append(f.Inits, b.node(inner, nil))
		}
	}
	f.Body = &Node{} // ends a recursion through a hostile dump
	f.Body = b.node(raw.Inner[body], nil)
	l.program.Functions, file.functions = append(l.program.Functions, f), append(file.functions, f)
	return f
}

// locate finds the file of a declaration. DiscoPoP's dump names it as the compile
// command did, relative to a directory that it does not record, so the
// declared name decides between files whose paths end alike.
func (l *linker) locate(raw *rawNode) *File {
	pos := raw.Loc.used()
	name := filepath.ToSlash(filepath.Clean(cmp.Or(pos.File, l.lastFile)))
	if pos.Offset == nil {
		return nil
	}
	word, _, _ := strings.Cut(raw.Name, "<")
	if strings.HasPrefix(word, "operator") {
		word = "operator"
	}
	if l.home != "" {
		return l.program.File(filepath.Join(l.home, name))
	}
	var best *File
	bestScore := 0
	for _, f := range l.program.Files {
		if raw.Loc.Expansion == nil && !f.Spells(*pos.Offset, word) {
			continue
		}
		score := sharedTail(filepath.ToSlash(f.Path), name)
		// An instance of a template has the place of its first declaration,
		// and a file may be reached through a link: the name alone must do.
		if score == 0 && raw.Loc.Expansion == nil && len(word) > 3 {
			score = 1
		}
		if score > bestScore {
			best, bestScore = f, score
		}
	}
	return best
}

// sharedTail scores how many trailing elements two paths have in common.
func sharedTail(a, b string) int {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	n := 0
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return 2 * n
}
