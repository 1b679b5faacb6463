package display

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/listing"
)

const tabWidth = 8

// spell gives a line its final spacing and names, and records where it uses a label.
func (w *writer) spell(line *backend.Line, names demangler) {
	text := expandTabs(backend.CleanText(line.Text))
	if w.filters.Trim {
		indented := strings.HasPrefix(text, "  ")
		if text = listing.Squeeze(text); indented {
			text = " " + text
		}
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	// An alias of a function that a filter removed keeps its target mangled, and so stays shorter.
	isUse, isAlias := strings.HasPrefix(text, " "), strings.HasPrefix(strings.TrimLeft(text, " "), ".set ")
	mnemonicAt, commentAt := len(text)-len(strings.TrimLeft(text, " ")), strings.IndexAny(text+"#", "#;")
	for at, symbol := range symbolsIn(text) {
		name := symbol
		if w.filters.Demangle && (!isAlias || w.defined[symbol]) {
			name = names.label(symbol)
			// Compiler Explorer names no kind of constructor before a relocation such as @PLT.
			if strings.HasPrefix(text[at+len(symbol):], "@") && strings.HasSuffix(name, "structor]") {
				name = name[:strings.LastIndex(name, " [")]
			}
		}
		out.WriteString(text[copied:at])
		if copied = at + len(symbol); isUse && at > mnemonicAt && at < commentAt && w.defined[symbol] {
			line.Labels = append(line.Labels, backend.LabelUse{Name: name, Start: out.Len() + 1, End: out.Len() + 1 + len(name)})
		}
		out.WriteString(name)
	}
	line.Text = out.String() + text[copied:]
}

func expandTabs(text string) string {
	var out strings.Builder
	out.Grow(len(text) + 2*tabWidth)
	for {
		before, after, found := strings.Cut(text, "\t")
		if out.WriteString(before); !found {
			return out.String()
		}
		out.WriteString(strings.Repeat(" ", tabWidth-out.Len()%tabWidth))
		text = after
	}
}

// demangler remembers the names that it has spelled.
type demangler map[string]string

// A class has several constructors and destructors of one signature. The ABI's code in the symbol tells them apart.
var (
	specialMember = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(C[123])E[\w$]*$|(D[012])Ev$`) })
	specialKinds  = map[string]string{
		"C1": "complete object constructor", "C2": "base object constructor", "C3": "complete object allocating constructor",
		"D0": "deleting destructor", "D1": "complete object destructor", "D2": "base object destructor",
	}
)

func (d demangler) label(symbol string) string {
	if !strings.HasPrefix(symbol, "_Z") {
		return symbol
	}
	if d[symbol] == "" {
		d.learn(symbol, listing.Demangle(symbol))
	}
	return d[symbol]
}

func (d demangler) learn(symbol, name string) {
	if match := specialMember().FindStringSubmatch(symbol); match != nil {
		name += " [" + specialKinds[match[1]+match[2]] + "]"
	}
	d[symbol] = name
}

// ianlancetaylor/demangle miscounts back-references after clang's spelling of
// "trait<T>::value", and then prints the wrong parameter types.
var hardSymbol = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^_Z.*sr\d.*S[0-9A-Z]*_`) })

func (d demangler) learnHardSymbols(lines []backend.Line, cxxfilt func([]string) []string) {
	hard := map[string]bool{}
	for _, line := range lines {
		if !strings.Contains(line.Text, "sr") {
			continue
		}
		for _, symbol := range symbolsIn(line.Text) {
			if hardSymbol().MatchString(symbol) {
				hard[symbol] = true
			}
		}
	}
	if symbols := slices.Sorted(maps.Keys(hard)); len(symbols) > 0 {
		if names := cxxfilt(symbols); len(names) == len(symbols) {
			for i, name := range names {
				d.learn(symbols[i], name)
			}
		}
	}
}

var mangledName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b_Z[\w$\pL]+(\.[\w$]+)*`) })

// DemangleText demangles the symbols within a message.
func DemangleText(text string) string {
	if !strings.Contains(text, "_Z") {
		return text
	}
	return mangledName().ReplaceAllStringFunc(text, listing.Demangle)
}
