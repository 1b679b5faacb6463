package outcheck

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

type wordSet map[string]bool

func words(list string) wordSet {
	set := wordSet{}
	for w := range strings.FieldsSeq(list) {
		set[w] = true
	}
	return set
}

func (s wordSet) hasAny(list []string) bool {
	return slices.ContainsFunc(list, func(w string) bool { return s[w] })
}

var (
	timeWords = words(`time times timing timer elapsed took taken runtime walltime wall wallclock cputime
		duration cpu real user sys system latency`)
	// A time with one of these words is computed, not measured.
	modelWords = words(`simulated simulation sim model virtual physical arrival departure travel flight wait waiting
		service turnaround response completion finish final end stop start current dt delta step timestep limit
		escape stopping hitting mixing decay life collision impact lap trip makespan peak expected estimated`)
	rateWords = words(`flops mflops gflops tflops mflop gflop mops gops mips fps mlups glups gups teps
		throughput bandwidth speedup efficiency`)
	// Followed by "/s" or "per second", these make a physical quantity.
	physicalUnits = words(`m km cm mm ft kg g l mol rad deg j kj m2 m3 meter meters metre metres liters litres`)
	threadWords   = words(`thread threads nthreads numthreads nthread nthr nt omp openmp workers cores procs cpus team`)
	processWords  = words(`pid ppid tid process rss maxrss resident maxresident vmpeak vmhwm vmrss vmsize pagefaults
		minor major inputs outputs faults switches cycles ticks clocks tsc`)
	residualWords = words(`residual residuals resid res r rnorm error err diff difference delta drift deviation norm
		eps epsilon rms rmse mse loss l1 l2 linf`)
	fillerWords = words(`done finished finish complete completed start starting started running run begin end
		initializing benchmark exiting bye`)
	prepositions = words(`for of with after on in using over at per`)

	secondsPerUnit = map[string]float64{
		"s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
		"ms": 1e-3, "msec": 1e-3, "msecs": 1e-3, "millis": 1e-3, "millisecond": 1e-3, "milliseconds": 1e-3,
		"us": 1e-6, "µs": 1e-6, "μs": 1e-6, "usec": 1e-6, "usecs": 1e-6, "micros": 1e-6, "microsecond": 1e-6, "microseconds": 1e-6,
		"ns": 1e-9, "nsec": 1e-9, "nanos": 1e-9, "nanosecond": 1e-9, "nanoseconds": 1e-9,
		"min": 60, "mins": 60, "minute": 60, "minutes": 60,
	}
)

// label holds the words that belong to one number and to no other on its line,
// in lower case. A slash counts as the word "per".
type label struct {
	before, after []string
	// unit is the word or mark right after the number, unless it is the next
	// number's name.
	unit string
}

// labelOf finds the label of tokens[i]. A number in a table takes its column's
// name from header, the last line without digits.
func labelOf(line []byte, tokens []token, i int, header []byte) label {
	l := label{after: wordsAfter(line, tokens, i)}
	if len(l.after) > 0 {
		l.unit = l.after[0]
	}
	first := i
	for first > 0 && i-first < 16 && continuesLabel(line, tokens, first-1, i) {
		first--
	}
	if first > 0 && first < i && tokens[first-1].isNumber() && secondsPerUnit[strings.ToLower(string(tokens[first].text(line)))] > 0 {
		first++ // the previous number's unit
	}
	l.before = splitWords(line[tokens[first].start:tokens[i].start])
	if l.isEmpty() && len(tokens) <= tableTokens {
		l.before = columnName(header, line, tokens[i].start)
	}
	return l
}

// continuesLabel reports whether tokens[j] is still part of the label of tokens[i].
func continuesLabel(line []byte, tokens []token, j, i int) bool {
	if !tokens[j].isNumber() {
		return !isDelimiter(line, tokens[j]) || j == i-1 && j > 0 && (j == 1 || !tokens[j-2].isNumber()) && tokens[j-1].kind == word
	}
	// "Time for 1000 steps: 0.25"
	return tokens[j].kind == integer && j > 0 && j < i-1 && isAssignment(line, tokens[i-1]) &&
		(prepositions[strings.ToLower(string(tokens[j-1].text(line)))] || line[tokens[j-1].start] == '(')
}

func isDelimiter(line []byte, t token) bool {
	return t.kind == mark && strings.IndexByte(",;|", line[t.start]) >= 0
}

func isAssignment(line []byte, t token) bool {
	return t.kind == mark && (line[t.start] == ':' || line[t.start] == '=')
}

// wordsAfter returns the words that follow a number as its unit or noun.
func wordsAfter(line []byte, tokens []token, i int) []string {
	end := i + 1
	for end < len(tokens) && end-i < 8 && !tokens[end].isNumber() && !isDelimiter(line, tokens[end]) && !isAssignment(line, tokens[end]) {
		end++
	}
	after := splitWords(line[tokens[i].end:tokens[end-1].end])
	if end == len(tokens) || isDelimiter(line, tokens[end]) || len(after) == 0 {
		return after
	}
	// A name and its value follow, so only a unit can be ours.
	switch {
	case len(after) >= 3 && after[1] == "per":
		return after[:3]
	case len(after) >= 2 && after[0] == "%" && after[1] == "cpu":
		return after[:2]
	case len(after) == 1 && isAssignment(line, tokens[end]):
		return nil
	case secondsPerUnit[after[0]] > 0, after[0] == "%", tokens[i+1].start == tokens[i].end && tokens[i+1].kind == word,
		len(after) > 1 && (rateWords[after[0]] || threadWords[after[0]]),
		after[0] == "threads" && i > 0 && prepositions[strings.ToLower(string(tokens[i-1].text(line)))]:
		return after[:1]
	}
	return nil
}

// splitWords also splits snake_case and camelCase names.
func splitWords(text []byte) []string {
	var spaced strings.Builder
	var previous rune
	runes := []rune(string(text))
	for i, r := range runes {
		switch {
		case r == '/':
			spaced.WriteString(" per ")
		case r == '%':
			spaced.WriteString(" % ")
		case r == 'm' && i > 0 && !unicode.IsLetter(previous) && slices.Contains(runes[max(0, i-8):i], 0x1b):
			spaced.WriteByte(' ') // the end of a colour code
		case unicode.IsLetter(r) || unicode.IsDigit(r) && unicode.IsLetter(previous):
			if unicode.IsUpper(r) && unicode.IsLower(previous) {
				spaced.WriteByte(' ')
			}
			spaced.WriteRune(unicode.ToLower(r))
		default:
			spaced.WriteByte(' ')
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

func columnName(header, line []byte, offset int) []string {
	split := func(text []byte) [][]byte {
		return bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;#\r\n", r) })
	}
	isRule := func(field []byte) bool { return string(field) == "|" }
	names := slices.DeleteFunc(split(header), isRule)
	if len(names) == 0 {
		return nil
	}
	columns := len(slices.DeleteFunc(split(line), isRule))
	if columns == 1 {
		return splitWords(header)
	}
	if columns != len(names) {
		return nil
	}
	return splitWords(names[len(slices.DeleteFunc(split(line[:offset+1]), isRule))-1])
}

func (l label) isEmpty() bool { return len(l.before) == 0 && len(l.after) == 0 }

func (l label) has(set wordSet) bool { return set.hasAny(l.before) || set.hasAny(l.after) }

// timeUnit returns the seconds in the unit that the label names, or 0.
func (l label) timeUnit() float64 {
	if scale := secondsPerUnit[l.unit]; scale > 0 {
		return scale
	}
	for i, w := range l.before {
		// As a name, "min" is a minimum, and a lone "s" or "ns" is a variable.
		if scale := secondsPerUnit[w]; scale > 0 && scale <= 1 && (i > 0 && l.before[i-1] != "per" || i == 0 && len(w) > 2) {
			return scale
		}
	}
	return 0
}

func (l label) isTime() bool { return l.timeUnit() > 0 || l.has(timeWords) }

// countsSomething reports a label like "took 250 steps" or "time for 250".
func (l label) countsSomething() bool {
	return l.timeUnit() == 0 && (l.unit != "" && !timeWords[l.unit] || len(l.before) > 0 && prepositions[l.before[len(l.before)-1]])
}

// isRate reports work per second, as opposed to a velocity or an interest rate.
func (l label) isRate() bool {
	for _, list := range [][]string{l.before, l.after} {
		for i := 1; i < len(list); i++ {
			if list[i-1] == "per" && secondsPerUnit[list[i]] > 0 {
				return i < 2 || !physicalUnits[list[i-2]]
			}
		}
	}
	return l.has(rateWords) || l.unit == "%" && slices.Contains(l.after, "cpu")
}
