package output

import (
	"bytes"
	"regexp"
	"strings"
)

// Words are asked only for what the baseline's runs cannot show.
var (
	// These name a timing where the fast clock cannot run, and bear out a doubtful one where it can.
	timeName = regexp.MustCompile(`time|elapsed|took|duration|\b(real|user|sys|wall)`)
	rateName = regexp.MustCompile(`[^m]/[mu]?s(ec)?\b|per sec|flops|throughput`)
	// A ratio of two timings moves under the fast clock, but in no known direction.
	ratioName = regexp.MustCompile(`%|percent|speedup|efficiency`)
	// A sequential program may print the same thread count in every run, and the same memory use, read from /proc.
	threadName = regexp.MustCompile(`thread|worker|openmp|cores`)
	memoryName = regexp.MustCompile(`vm(rss|peak|hwm|size)|maxresident|(rss|resident).*\b[kmg]i?b\b`)
	// The fast clock also inflates what getrusage says of memory.
	usageName   = regexp.MustCompile(`mem|rss|resident|faults|minor|major|\b[kmg]i?b\b`)
	processName = regexp.MustCompile(`pid|cycles|ticks|switches`)
	// What only echoes the input or the program's progress is compared, but proves nothing.
	inputName    = regexp.MustCompile(`\b(n|size|version|seed)\b`)
	progressLine = regexp.MustCompile(`(?i)\b(done|finish|complete|start|running)|^[-=*_~+]*$|^==|:$|^[a-z].*\.\.\.$`)

	secondsPerUnit = map[string]float64{
		"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "microseconds": 1e-6, "ns": 1e-9,
	}
	// unitInName finds the unit of "elapsed_ms" or "time (s)".
	unitInName = regexp.MustCompile(`[_(\[ ]([mun]?s|[a-z]*seconds)\b`)
	// unitPattern finds what may be a unit at the start of a text, such as "s" or "MB/s".
	unitPattern = regexp.MustCompile(`^ ?[\pL%]+(/\pL+)?`)
)

// label is the text that belongs to one number and to no other on its line, in lower case.
type label struct {
	text string
	// seconds is the length of the unit of time that it names, or 0.
	seconds float64
}

func (p *parsed) label(i int) label {
	before, after := p.wordsBeside(i, -1), p.wordsBeside(i, +1)
	if bytes.ContainsAny(p.line[:p.tokens[i].start], "0123456789") {
		before = before[strings.LastIndexAny(before, ",;|")+1+len(leadingUnit(before)):]
	}
	if end := strings.IndexAny(after, ",;|\r\n"); end >= 0 {
		after = after[:end]
	} else if !bytes.HasSuffix(bytes.ToLower(p.line), []byte(after)) { // The rest names the next number.
		after = leadingUnit(after)
	}
	l := label{text: strings.Trim(before+" "+after, " \t():="), seconds: secondsPerUnit[strings.TrimSpace(leadingUnit(after))]}
	if named := unitInName.FindStringSubmatch(before); named != nil && l.seconds == 0 {
		l.seconds = secondsPerUnit[named[1]]
	}
	if p.tokens[i].kind == duration {
		l.seconds = 1
	}
	return l
}

// wordsBeside returns the text from token i to the nearest number on its left (-1) or right (+1).
func (p *parsed) wordsBeside(i, direction int) string {
	j := i + direction
	for j >= 0 && j < len(p.tokens) && !p.tokens[j].isNumber() {
		j += direction
	}
	from, to := 0, len(p.line)
	if left := min(i, j); left >= 0 {
		from = p.tokens[left].end
	}
	if right := max(i, j); right < len(p.tokens) {
		to = p.tokens[right].start
	}
	return strings.ToLower(string(p.line[from:to]))
}

// leadingUnit returns the start of the text after a number, if that is its unit and not the next number's name.
func leadingUnit(text string) string {
	unit := unitPattern.FindString(text)
	if strings.ContainsAny(text, ",;|") || strings.HasPrefix(unit, " ") && secondsPerUnit[unit[1:]] == 0 && !rateName.MatchString(unit) {
		return ""
	}
	return unit
}

func (l label) is(name *regexp.Regexp) bool { return name.MatchString(l.text) }

// measurement is the kind of measurement that the label names, or "".
func (l label) measurement() reason {
	switch {
	case l.is(rateName):
		return rate
	case l.seconds > 0 || l.is(timeName):
		return timing
	}
	return ""
}
