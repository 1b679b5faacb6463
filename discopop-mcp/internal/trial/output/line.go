package output

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
)

// tableTokens is the length from which a line is taken for bulk data.
const tableTokens = 64

// place is a token's position in the lines of all runs, counted from the start of
// the line or, if negative, from its end.
type place int

func (p place) in(line *parsed) int {
	if p < 0 {
		return len(line.tokens) + int(p)
	}
	return int(p)
}

// places lists the positions at which the baseline's lines correspond. If those
// differ in their number of tokens, that is a common head and tail, and whole is false.
func (w *textWalk) places() (places []place, whole bool) {
	shortest := len(slices.MinFunc(w.wants, func(a, b parsed) int { return len(a.tokens) - len(b.tokens) }).tokens)
	whole = !slices.ContainsFunc(w.wants, func(want parsed) bool { return len(want.tokens) != shortest })
	corresponds := func(p place) bool { return len(places) < shortest && (whole || w.steady(p) || w.numeric(p)) }
	for p := place(0); corresponds(p); p++ {
		places = append(places, p)
	}
	for p := place(-1); corresponds(p); p-- {
		places = append(places, p)
	}
	return places, whole
}

func (w *textWalk) steady(p place) bool {
	return !slices.ContainsFunc(w.wants[1:], func(want parsed) bool { return !bytes.Equal(want.text(p), w.wants[0].text(p)) })
}

func (w *textWalk) numeric(p place) bool {
	return !slices.ContainsFunc(w.wants, func(want parsed) bool { return !want.token(p).isNumber() })
}

// constant is steady, under the fast clock too.
func (w *textWalk) constant(p place) bool {
	return w.steady(p) && (w.fast.tokens == nil || bytes.Equal(w.fast.text(p), w.wants[0].text(p)))
}

func (w *textWalk) sample(p place) sample {
	want := &w.wants[0]
	s := sample{runs: w.ref.runs, label: want.label(p.in(want)), agree: true, known: w.ref.known[want.field(p)]}
	differs := func(other *parsed) bool {
		return !bytes.Equal(other.text(p), want.text(p)) && limits{Tolerance: w.limits.Tolerance, exact: w.limits.exact}.closeness(field{}, want.number(p), other.number(p)) != near
	}
	for i := range s.runs {
		each := &w.wants[min(i, len(w.wants)-1)]
		s.values, s.agree = append(s.values, each.number(p)), s.agree && !differs(each)
	}
	if w.fast.tokens != nil {
		s.fast, s.moved = new(w.fast.number(p)), differs(&w.fast)
	}
	for i := place(0); s.moved && int(i) < len(want.tokens) && len(want.tokens) <= tableTokens; i++ {
		if want.token(i).isNumber() && int(i) != p.in(want) {
			s.besideTiming = s.besideTiming || grows(want.number(i).value, want.number(i).value, w.fast.number(i).value)
		}
	}
	return s
}

var address = regexp.MustCompile(`^0x[0-9a-f]{6,12}$`)

// whyTextVaries explains a difference between the baseline's runs that is not between numbers.
func (w *textWalk) whyTextVaries(i int) reason {
	want := &w.wants[0]
	switch text, l := want.text(place(i)), want.label(i); {
	case address.Match(text):
		return processFact
	case secondsPerUnit[string(text)] > 0, l.measurement() != "":
		return timing
	case w.fast.tokens != nil, threadName.Match(text), l.is(threadName): // The fast run has the first one's threads and words.
		return threadCount
	}
	return unexplained
}

// learnLine notes what varies in the current line, and whether it holds a result.
func (w *textWalk) learnLine() {
	want := &w.wants[0]
	places, whole := w.places()
	onlyWords := whole && !bytes.Contains(want.line, []byte("<date>")) && !bytes.Contains(want.line, []byte("<time>"))
	for _, p := range places {
		var why reason
		numeric, steady := w.numeric(p), w.steady(p)
		onlyWords = onlyWords && steady && !numeric
		switch {
		case !numeric && !steady:
			why = w.whyTextVaries(p.in(want))
		case !numeric, w.hasResult && w.constant(p):
		default:
			why = w.learnNumber(p)
		}
		if why != "" {
			w.note(why, w.readers[0], want.line, want.token(p).start)
		}
	}
	if !whole && len(want.tokens) > 0 {
		i := min(len(slices.DeleteFunc(places, func(p place) bool { return p < 0 })), len(want.tokens)-1)
		w.note(w.whyTextVaries(i), w.readers[0], want.line, want.tokens[i].start)
	}
	w.hasResult = w.hasResult || onlyWords && !progressLine.Match(bytes.TrimSpace(want.line))
}

func (w *textWalk) learnNumber(p place) reason {
	s, first := w.sample(p), w.ref.runs[0]
	why := s.why()
	switch first.Threads = 1; {
	case why == "":
		w.stream.usesClock = w.stream.usesClock || s.agree && s.moved
		w.hasResult = w.hasResult || s.guess(first, s.values[0]) == "" && (s.values[0].isFloat || !s.label.is(inputName))
	case s.followsThreads():
		w.hasResult = true
	case why != unexplained && len(w.ref.measured) < maxShapes:
		w.ref.measured[w.wants[0].field(p)] = why
	}
	return why
}

// compareLine returns the first difference between got and the baseline's current line, or "".
func (w *textWalk) compareLine(run Run, got *parsed) string {
	want := &w.wants[0]
	places, whole := w.places()
	moved := !whole // A value changed its width, and padding may follow suit.
	var last reason
	for _, p := range places {
		why, ok := reason(""), true
		switch g := p.in(got); {
		case g < 0 || g >= len(got.tokens):
			return w.describe(got, p)
		case bytes.Equal(got.text(p), want.text(p)):
		case w.numeric(p):
			moved, ok = true, got.token(p).isNumber()
			if ok {
				why, ok = w.acceptNumber(run, got, p)
			}
		default:
			moved, ok = true, !w.steady(p) || last == timing && areUnits(want.text(p), got.text(p)) ||
				last == threadCount && string(got.text(p)) == string(want.text(p))+"s"
		}
		if last = why; !ok {
			return w.describe(got, p) + w.explain(got, p)
		}
	}
	if whole && len(got.tokens) != len(places) {
		return w.describe(got, place(len(places)))
	}
	steadySpacing := !slices.ContainsFunc(w.wants, func(other parsed) bool { return !bytes.Equal(other.line, want.line) })
	if !moved && steadySpacing && !bytes.Equal(want.line, got.line) {
		return w.describe(got, place(slices.IndexFunc(places, func(p place) bool { return got.token(p) != want.token(p) })))
	}
	return ""
}

func areUnits(a, b []byte) bool {
	return secondsPerUnit[string(a)] > 0 && secondsPerUnit[string(b)] > 0
}

// acceptNumber judges a number whose text is not that of the baseline's first run. The reason is "" for a result.
func (w *textWalk) acceptNumber(run Run, got *parsed, p place) (why reason, ok bool) {
	want := &w.wants[0]
	value, best := got.number(p), apart
	accept := func() (reason, bool) {
		w.found.accept(want.number(p).value, value.value, func() string {
			return fmt.Sprintf("%s line %d: %s for %s", w.stream.title(), w.last().number, got.text(p), want.text(p))
		})
		return "", true
	}
	var s sample
	if !w.constant(p) { // A timing may be near by chance.
		s = w.sample(p)
		if why = s.why(); why != "" && (!run.SameTeam || !s.followsThreads()) {
			return why, true
		}
	}
	for i := range w.wants {
		if best = max(best, w.limits.closeness(want.field(p), w.wants[i].number(p), value)); best == near {
			return accept()
		}
	}
	if s.runs == nil {
		s = w.sample(p)
		if why = s.why(); why != "" {
			return why, true
		}
	}
	if low, high := s.bounds(); !s.agree {
		if run.SameTeam && s.followsThreads() || !(math.Abs(value.value-low) <= spreadFactor*(high-low)) {
			return "", false
		}
		return accept()
	}
	if unit := got.label(p.in(got)).seconds; unit > 0 && s.label.seconds > 0 { // "950 ms" for "1.2 s"
		value.value, value.step = value.value*unit/s.label.seconds, value.step*unit/s.label.seconds
	}
	if why = s.guess(run, value); why != "" {
		w.note(why, w.last(), got.line, got.token(p).start)
		return why, true
	}
	if best != coarseStep {
		return "", false
	}
	if w.coarse++; w.coarse == 1 {
		w.firstCoarse = w.describe(got, p) + w.explain(got, p)
	}
	return accept()
}

// explain adds to a rejection at p what rounding has to do with it.
func (w *textWalk) explain(got *parsed, p place) string {
	want := &w.wants[0]
	if !w.numeric(p) || !got.token(p).isNumber() || got.token(p).kind != float && want.token(p).kind != float {
		return ""
	}
	text := w.limits.explain(want.field(p), want.number(p).value, got.number(p).value)
	w.found.mayBeRounding = text != ""
	return text
}
