package listing

import (
	"iter"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// index knows the labels that a line can refer to.
type index struct {
	// data holds what lies outside the functions, by label. Demangled labels need not be unique.
	data map[string][]span
	// variables are the labels of data that the source named, in the listing's order.
	variables []string
	// words holds the labels that are one word. The others, such as "vtable for S", are
	// sorted in phrases, and starts holds their first words.
	words, starts map[string]bool
	phrases       []string
}

// anchor starts a label from which gcc reaches all the variables that follow it, on Arm and RISC-V.
const anchor = ".LANCHOR"

// dataLabel is definedLabel for what may stand outside a function: also an anchor, and MSVC's "name DD 1".
func dataLabel(text string) (string, bool) {
	if label, ok := definedLabel(text); ok {
		return label, true
	}
	if rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimSpace(text), ".set"), " \t"); strings.HasPrefix(rest, anchor) && strings.HasSuffix(rest, "+ 0") {
		return rest[:wordEnd(rest, 0)], true
	}
	if text != "" && text[0] != ' ' && text[0] != '\t' {
		for _, width := range []string{" DB ", " DW ", " DD ", " DQ "} {
			if name, _, ok := strings.Cut(text, width); ok {
				return strings.TrimSpace(name), true
			}
		}
	}
	return "", false
}

func firstWord(text string) string {
	text = strings.TrimLeft(text, " \t")
	return text[:wordEnd(text, 0)]
}

func wordEnd(text string, end int) int {
	for end < len(text) && (isSymbol(text[end]) || text[end] >= 0x80) {
		end++
	}
	return end
}

// holdsValue reports a line that gives a label its content.
func holdsValue(text string) bool {
	word := firstWord(text)
	return IsDataDirective(word) || slices.Contains([]string{".uleb128", ".sleb128", ".comm", ".lcomm", ".set", ".incbin", "DB", "DW", "DD", "DQ"}, word)
}

func (l *Listing) newIndex() *index {
	x := &index{data: map[string][]span{}, words: map[string]bool{}, starts: map[string]bool{}}
	var parts []span
	for _, f := range l.Functions {
		parts = append(parts, f.parts...)
		x.addName(f.Signature)
	}
	for label := range l.owners {
		x.addName(label)
	}
	slices.SortFunc(parts, func(a, b span) int { return a.start - b.start })
	next := 0
	for _, part := range append(parts, span{len(l.lines), len(l.lines)}) {
		for i := next; i < part.start; i++ {
			if label, ok := dataLabel(l.lines[i].Text); ok {
				x.addData(label, span{i, l.dataEnd(label, i, part.start)})
			}
		}
		next = max(next, part.end)
	}
	slices.Sort(x.phrases)
	return x
}

// dataEnd finds the end of the data under the label at start.
func (l *Listing) dataEnd(label string, start, limit int) int {
	end, isAnchor := start+1, strings.HasPrefix(label, anchor)
	for i := start + 1; i < limit; i++ {
		text := l.lines[i].Text
		other, labelled := dataLabel(text)
		switch {
		case labelled && isAnchor && !strings.HasPrefix(other, anchor):
		case labelled && end == start+1 && strings.HasSuffix(l.lines[i-1].Text, ":") && i-start < 8: // Two names of one place.
		case labelled && strings.HasPrefix(other, ".Ltmp"): // A place within one of clang's exception tables.
		case labelled, firstWord(text) == ".section" && i > start+1 && !isAnchor:
			return end
		case holdsValue(text):
			end = i + 1
		}
	}
	return end
}

func (x *index) addData(label string, data span) {
	if !isLocal(label) && x.data[label] == nil {
		x.variables = append(x.variables, label)
	}
	x.data[label] = append(x.data[label], data)
	x.addName(label)
}

func (x *index) addName(label string) {
	if word := label[:wordEnd(label, 0)]; word == label {
		x.words[label] = true
	} else {
		x.phrases, x.starts[label[:max(len(word), 1)]] = append(x.phrases, label), true
	}
}

// phraseAt returns the longest of the phrases that text starts with.
func (x *index) phraseAt(text string) string {
	for key := text; key != ""; {
		at, exact := slices.BinarySearch(x.phrases, key)
		if !exact && at == 0 {
			break
		} else if !exact {
			at--
		}
		phrase, shared := x.phrases[at], 0
		for shared < min(len(phrase), len(key)) && phrase[shared] == key[shared] {
			shared++
		}
		if shared == len(phrase) {
			if !isSymbol(phrase[shared-1]) || wordEnd(text, shared) == shared {
				return phrase
			}
			shared--
		}
		key = key[:shared]
	}
	return ""
}

// references yields the labels that the operands of a line name.
func (x *index) references(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		mnemonic := firstWord(text)
		if mnemonic == "" || text[0] != ' ' && text[0] != '\t' || TakesText(mnemonic) || mnemonic == ".loc" {
			return
		}
		for at := strings.Index(text, mnemonic) + len(mnemonic); at < len(text); {
			end := max(wordEnd(text, at), at+1)
			label := text[at:end]
			if x.starts[label] {
				if phrase := x.phraseAt(text[at:]); phrase != "" {
					label, end = phrase, at+len(phrase)
				}
			}
			if known := x.words[label] || end > wordEnd(text, at) && len(label) > 1; known && !yield(label) {
				return
			} else if !known && label[0] == '$' { // AT&T syntax marks an immediate so.
				end = at + 1
			}
			at = end
		}
	}
}

// follow appends to lines all the data that they refer to, directly or not, and lists the functions that any of it names.
func (l *Listing) follow(lines []backend.Line) (all []backend.Line, named []*Function) {
	x := l.index()
	seen, shown := map[string]bool{}, map[int]bool{}
	for i := 0; i < len(lines); i++ {
		for label := range x.references(lines[i].Text) {
			if seen[label] {
				continue
			}
			seen[label] = true
			if f := l.owners[label]; f != nil {
				named = append(named, f)
			} else if f := l.Named(label); f != nil && !f.isOutlined() {
				named = append(named, f)
			}
			for _, data := range x.data[label] {
				for at := data.start; at < data.end; at++ {
					if !shown[at] {
						lines, shown[at] = append(lines, l.lines[at]), true
					}
				}
			}
		}
	}
	return lines, named
}

// Excerpt returns a function's code and then its constants, tables, strings and
// variables, without which x*3.0 and x*4.0 would look alike.
func (l *Listing) Excerpt(f *Function) []backend.Line {
	lines, _ := l.follow(l.Code(f))
	return lines
}

// Variables lists the labels of named data.
func (l *Listing) Variables() []string { return l.index().variables }

// Variable is Excerpt for named data. It is empty if there is none of that name.
func (l *Listing) Variable(label string) []backend.Line {
	var lines []backend.Line
	for _, data := range l.index().data[label] {
		lines = append(lines, l.lines[data.start:data.end]...)
	}
	lines, _ = l.follow(lines)
	return lines
}

// reach returns from, and then every function that they call or point to, directly or not, by way of those that pass.
func (l *Listing) reach(from []*Function, passes func(*Function) bool) []*Function {
	found, seen := slices.Clone(from), map[*Function]bool{}
	for _, f := range from {
		seen[f] = true
	}
	for i := 0; i < len(found); i++ {
		_, named := l.follow(l.Code(found[i]))
		for _, f := range named {
			if !seen[f] && passes(f) {
				found, seen[f] = append(found, f), true
			}
		}
	}
	return found
}

// VariablesOf lists the labels in a function's Excerpt. f may be nil.
func (l *Listing) VariablesOf(f *Function) []string {
	if f == nil {
		return nil
	}
	var labels []string
	for _, line := range l.Excerpt(f) {
		if label, ok := dataLabel(line.Text); ok && !isLocal(label) {
			labels = append(labels, label)
		}
	}
	return labels
}

// isInitializer reports a function that sets global variables before main, as a std::vector's needs.
func (f *Function) isInitializer() bool {
	return slices.ContainsFunc([]string{"_GLOBAL__sub_I", "__static_initialization_and_destruction", "__cxx_global_var_init"}, func(start string) bool {
		return strings.HasPrefix(f.Signature, start)
	})
}

// dependencies lists the other functions that from lead to, and those that give their variables a first value.
func (l *Listing) dependencies(from []*Function) []*Function {
	all := func(*Function) bool { return true }
	found, used := l.reach(from, all), map[string]bool{}
	initializers := slices.DeleteFunc(slices.Clone(l.Functions), func(f *Function) bool { return !f.isInitializer() || slices.Contains(found, f) })
	if len(initializers) == 0 {
		return found[len(from):]
	}
	for _, f := range found {
		for _, label := range l.VariablesOf(f) {
			used[label] = true
		}
	}
	initializers = slices.DeleteFunc(initializers, func(f *Function) bool {
		return !slices.ContainsFunc(l.VariablesOf(f), func(label string) bool { return used[label] })
	})
	return l.reach(append(found, initializers...), all)[len(from):]
}
