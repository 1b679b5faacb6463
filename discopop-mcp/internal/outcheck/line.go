package outcheck

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// place is a token's position in the lines of all runs, counted from the start of
// the line or, if negative, from its end.
type place int

func (p place) in(line *parsed) int {
	if p < 0 {
		return len(line.tokens) + int(p)
	}
	return int(p)
}

// places yields the positions at which the sequential runs' lines correspond. If
// those differ in their number of tokens, that is a common head and tail, and
// whole is false.
func (w *textWalk) places() (head, tail int, whole bool) {
	shortest, longest := math.MaxInt, 0
	for i := range w.wants {
		shortest, longest = min(shortest, len(w.wants[i].tokens)), max(longest, len(w.wants[i].tokens))
	}
	if shortest == longest {
		return shortest, 0, true
	}
	corresponds := func(p place) bool { return w.steady(p) || w.numeric(p) }
	for head < shortest && corresponds(place(head)) {
		head++
	}
	for head+tail < shortest && corresponds(place(-tail-1)) {
		tail++
	}
	return head, tail, false
}

func nthPlace(n, head, tail int) place {
	if n < head {
		return place(n)
	}
	return place(n - head - tail)
}

func (w *textWalk) steady(p place) bool {
	first := w.wants[0].text(p.in(&w.wants[0]))
	for i := 1; i < len(w.wants); i++ {
		if !bytes.Equal(first, w.wants[i].text(p.in(&w.wants[i]))) {
			return false
		}
	}
	return true
}

func (w *textWalk) numeric(p place) bool {
	for i := range w.wants {
		if !w.wants[i].tokens[p.in(&w.wants[i])].isNumber() {
			return false
		}
	}
	return true
}

// number returns what the given sequential run printed at p.
func (w *textWalk) number(run int, p place) number {
	want := &w.wants[min(run, len(w.wants)-1)]
	return parseNumber(want.line, want.tokens[p.in(want)])
}

func (w *textWalk) label(p place) label {
	want := &w.wants[0]
	i := p.in(want)
	l := labelOf(want.line, want.tokens, i, w.header)
	if want.tokens[i].kind == duration {
		l.unit = "s"
	}
	return l
}

func (w *textWalk) sample(p place) sample {
	s := sample{runs: w.runs, label: w.label(p)}
	for i := range w.runs {
		s.values = append(s.values, w.number(i, p))
	}
	want := &w.wants[0]
	s.standsAlone = len(want.tokens) <= 3 && w.guesses < maxBareGuesses &&
		!slices.ContainsFunc(want.tokens, func(t token) bool { return t.isNumber() && t != want.tokens[p.in(want)] })
	if i := p.in(want); s.label.unit == "%" && len(want.tokens) <= tableTokens {
		s.inBrackets = i > 0 && want.line[want.tokens[i-1].start] == '('
		s.besideTiming = w.timingNextTo(p, -1) || w.timingNextTo(p, +1)
	}
	return s
}

// timingNextTo reports whether the nearest number to the left (-1) or right (+1) of
// p is a timing.
func (w *textWalk) timingNextTo(p place, direction place) bool {
	if _, _, whole := w.places(); !whole {
		return false
	}
	for p += direction; p >= 0 && int(p) < len(w.wants[0].tokens); p += direction {
		if w.numeric(p) {
			l := w.label(p)
			return l.unit != "%" && (l.isTime() || !w.steady(p) && w.sample(p).whyVaries() == timing)
		}
	}
	return false
}

// agree reports whether the sequential runs printed the same number at p, up to
// rounding. A timing that moved by one digit counts as having varied.
func (w *textWalk) agree(p place) bool {
	if w.steady(p) {
		return true
	}
	first := w.number(0, p)
	for i := 1; i < len(w.wants); i++ {
		n := w.number(i, p)
		if n != first && w.closeness(first, n, p) != near {
			return false
		}
	}
	if len(w.wants[0].tokens) > tableTokens {
		return true
	}
	s := w.sample(p)
	return s.spread() <= w.tolerance.Relative*math.Abs(first.value) || !slices.Contains([]reason{timing, rate, dateOrPath}, s.whyVaries())
}

// tableTokens is the length from which a line is taken for bulk data.
const tableTokens = 64

func (w *textWalk) closeness(a, b number, p place) closeness {
	return w.tolerance.closeness(a, b, func() bool { return w.label(p).has(residualWords) })
}

var address = regexp.MustCompile(`^0x[0-9a-f]{6,12}$`)

// whyTextVaries explains a difference between sequential runs that is not between numbers.
func (w *textWalk) whyTextVaries(p place) reason {
	want := &w.wants[0]
	i := p.in(want)
	text, l := strings.ToLower(string(want.text(i))), w.label(p)
	switch {
	case address.MatchString(text):
		return processFact
	case secondsPerUnit[text] > 0, l.isTime():
		return timing
	case l.isRate(), rateWords[text]:
		return rate
	case threadWords[text], scheduleWords[text], l.has(threadWords), l.has(scheduleWords):
		return threadCount
	}
	return unexplained
}

var scheduleWords = words(`schedule static dynamic guided`)

func (w *textWalk) studyLine() {
	want := &w.wants[0]
	head, tail, whole := w.places()
	onlyWords := whole && !bytes.Contains(want.line, []byte("<date>")) && !bytes.Contains(want.line, []byte("<time>"))
	note := func(why reason, i int) { w.note(why, w.readers[0], want.line, want.tokens[i].start) }
	for n := range head + tail {
		p := nthPlace(n, head, tail)
		numeric, steady := w.numeric(p), w.steady(p)
		onlyWords = onlyWords && steady && !numeric
		switch {
		case !numeric && !steady:
			note(w.whyTextVaries(p), p.in(want))
		case !numeric:
		case w.agree(p):
			w.hasResult = w.hasResult || !w.sample(p).mayBeMeasurement() && !w.isParameter(p)
		default:
			if why := w.sample(p).whyVaries(); why != "" {
				note(why, p.in(want))
			} else {
				w.hasResult = true
			}
		}
	}
	if !whole && len(want.tokens) > 0 {
		i := min(head, len(want.tokens)-1)
		note(w.whyTextVaries(place(i)), i)
	}
	w.hasResult = w.hasResult || onlyWords && isStatement(want.line)
}

var parameterWords = words(`n size sizes repetitions reps version seed dimension`)

// isParameter reports a number that only echoes the input, such as "size: 1000".
// It is compared like any other, but proves nothing.
func (w *textWalk) isParameter(p place) bool {
	return parameterWords.hasAny(w.label(p).before) && !w.number(0, p).isFloat
}

// isStatement tells a line that may be a result, such as "PASSED" or a row of a
// picture, from a heading, a rule or "Done.".
func isStatement(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(bytes.Trim(line, "-=*_ ")) > 0 && !bytes.HasSuffix(line, []byte(":")) && !bytes.HasPrefix(line, []byte("==")) &&
		!fillerWords.hasAny(splitWords(line)) && (!bytes.HasSuffix(line, []byte("...")) || !isLetter(line[0]))
}

// compareLine returns the first difference between got and the sequential runs'
// current line, or "".
func (w *textWalk) compareLine(run Run, got *parsed) string {
	want := &w.wants[0]
	head, tail, whole := w.places()
	moved := !whole // a value changed its width, and padding may follow suit
	afterTiming := false
	for n := range head + tail {
		p := nthPlace(n, head, tail)
		g, i := p.in(got), p.in(want)
		if g < 0 || g >= len(got.tokens) {
			return w.describe(got, g, i)
		}
		if bytes.Equal(got.text(g), want.text(i)) {
			afterTiming = false
			continue
		}
		moved = true
		if w.numeric(p) {
			why, ok := w.acceptNumber(run, got, p)
			if !ok {
				return w.describe(got, g, i) + w.roundingHint(got, p)
			}
			afterTiming = why == timing
			continue
		}
		if w.steady(p) && !sameInOtherWords(string(want.text(i)), string(got.text(g)), afterTiming) {
			return w.describe(got, g, i)
		}
	}
	if whole && len(got.tokens) != head {
		return w.describe(got, head, head)
	}
	if !moved && !slices.ContainsFunc(w.wants, func(p parsed) bool { return bytes.Equal(p.line, got.line) }) && w.steadySpacing() {
		return w.describe(got, firstShift(got, want), firstShift(got, want))
	}
	return ""
}

func (w *textWalk) steadySpacing() bool {
	return !slices.ContainsFunc(w.wants, func(p parsed) bool { return !bytes.Equal(p.line, w.wants[0].line) })
}

func firstShift(a, b *parsed) int {
	for i := range a.tokens {
		if a.tokens[i] != b.tokens[i] {
			return i
		}
	}
	return len(a.tokens)
}

// sameInOtherWords accepts another unit after a timing, the plural of "thread",
// and either sign of a NaN.
func sameInOtherWords(want, got string, afterTiming bool) bool {
	return afterTiming && secondsPerUnit[want] > 0 && secondsPerUnit[got] > 0 || threadWords[want] && got == want+"s" ||
		strings.TrimPrefix(want, "-") == "nan" && strings.TrimPrefix(got, "-") == "nan"
}

// acceptNumber judges a candidate's token where the sequential runs have a number
// and the first of them has another text. The reason is "" for a result.
func (w *textWalk) acceptNumber(run Run, got *parsed, p place) (why reason, ok bool) {
	t := got.tokens[p.in(got)]
	if !t.isNumber() { // a rate is "inf" when its timing is zero
		return rate, string(t.text(got.line)) == "inf" && !w.agree(p) && w.label(p).isRate()
	}
	value, best := parseNumber(got.line, t), apart
	for i := range w.wants {
		if best = max(best, w.closeness(w.number(i, p), value, p)); best == near {
			return "", true
		}
	}
	s := w.sample(p)
	if !w.agree(p) {
		why = s.whyVaries()
		return why, why != "" || math.Abs(value.value-s.values[0].value) <= spreadFactor*s.spread()
	}
	if why = s.excuse(run, inUnitOf(s.label, value, got, p)); why != "" {
		if s.label.isEmpty() && why == timing {
			w.guesses++
		}
		w.note(why, w.candidate(), got.line, t.start)
		return why, true
	}
	if best == coarseStep {
		if w.coarse++; w.coarse == 1 {
			w.firstCoarse = w.describe(got, p.in(got), p.in(&w.wants[0]))
		}
	}
	return "", best == coarseStep
}

// inUnitOf converts "950 ms" for a comparison with "1.2 s".
func inUnitOf(l label, value number, got *parsed, p place) number {
	if next := p.in(got) + 1; next < len(got.tokens) {
		if from, to := secondsPerUnit[string(got.text(next))], secondsPerUnit[l.unit]; from > 0 && to > 0 {
			value.value, value.step = value.value*from/to, value.step*from/to
		}
	}
	return value
}

// roundingHint sizes up a small difference between floats, which a looser
// tolerance might rightly accept.
func (w *textWalk) roundingHint(got *parsed, p place) string {
	t := got.tokens[p.in(got)]
	if t.kind != float {
		return ""
	}
	a, b := w.number(0, p).value, parseNumber(got.line, t).value
	if relative := math.Abs(a-b) / max(math.Abs(a), math.Abs(b)); relative < 0.01 {
		return fmt.Sprintf(" (a relative difference of %.1e, beyond the tolerance)", relative)
	}
	return ""
}
