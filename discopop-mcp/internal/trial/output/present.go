package output

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output/perturb"
)

// buildAge is how long before a run its program may have been compiled, for
// __DATE__ and __TIME__.
const buildAge = 10 * time.Minute

// span is the period that the run's own clock showed.
func (r Run) span() (from, to time.Time) {
	length := r.Wall + 3*time.Second
	if r.FastClock {
		length = perturb.Shown(r.Wall)
	}
	return r.Start.Add(-time.Second), r.Start.Add(length)
}

// present blanks out what names the time and place of some runs. A date that is
// not today's, or a time of day far from now, is a result and stays.
type present struct {
	dirs, dates [][]byte
	periods     []period
}

// period is a stretch of the day in seconds. It may pass midnight.
type period struct{ from, length int }

const day = 24 * 60 * 60

var (
	// Longer layouts come first, so that a weekday goes with its date.
	dateLayouts = []string{
		"Monday, January 2, 2006", "Monday, 02 January 2006", "Mon, 02 Jan 2006", "Mon 02 Jan 2006", "Mon Jan _2", "Mon Jan 02",
		"January 02, 2006", "January 2, 2006", "02 January 2006", "2 January 2006", "Jan _2 2006", "Jan 02 2006", "Jan 2, 2006",
		"02 Jan 2006", "2 Jan 2006", "02-Jan-2006", "2006-01-02", "2006/01/02", "01/02/2006", "02/01/2006", "02.01.2006",
		"01/02/06", "20060102",
	}
	timeOfDay = regexp.MustCompile(`(?:\b|T)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?( ?[AaPp][Mm]\b)?|<date>[-_T ]?(\d\d)[-_]?(\d\d)[-_]?(\d\d)\b`)
)

func newPresent(runs []Run) *present {
	p := &present{}
	var moments []time.Time
	for _, run := range runs {
		if len(run.Dir) > 1 {
			p.dirs = append(p.dirs, []byte(run.Dir))
		}
		from, to := run.span()
		from = from.Add(-buildAge)
		for _, zone := range []*time.Location{time.Local, time.UTC} {
			h, m, s := from.In(zone).Clock()
			p.periods = append(p.periods, period{h*3600 + m*60 + s, int(to.Sub(from).Seconds()) + 1})
			moments = append(moments, from.In(zone), to.In(zone))
		}
	}
	slices.SortFunc(p.dirs, func(a, b []byte) int { return len(b) - len(a) })
	for _, layout := range dateLayouts {
		for _, moment := range moments {
			date := []byte(moment.Format(layout))
			if !slices.ContainsFunc(p.dates, func(d []byte) bool { return bytes.Equal(d, date) }) {
				p.dates = append(p.dates, date)
			}
		}
	}
	return p
}

// blank returns line itself if there is nothing to blank out.
func (p *present) blank(line []byte) []byte {
	if isNumeric(line) {
		return line
	}
	for _, dir := range p.dirs {
		if bytes.Contains(line, dir) {
			line = bytes.ReplaceAll(line, dir, []byte("<dir>"))
		}
	}
	dated := false
	for _, date := range p.dates {
		if i := bytes.Index(line, date); i >= 0 && !isDigit(at(line, i-1)) && at(line, i-1) != '.' && !isDigit(at(line, i+len(date))) {
			line, dated = bytes.ReplaceAll(line, date, []byte("<date>")), true
		}
	}
	if !dated && !hasClockColon(line) {
		return line
	}
	return timeOfDay.ReplaceAllFunc(line, func(text []byte) []byte {
		if p.isTimeOfDay(timeOfDay.FindSubmatch(text)) {
			return []byte("<time>")
		}
		return text
	})
}

// isNumeric is a shortcut for rows of plain numbers, the bulk of large outputs.
func isNumeric(line []byte) bool {
	for i, c := range line {
		switch {
		case c == '-' && isDigit(at(line, i-1)), c == '.' && at(line, i-3) == '.' && isDigit(at(line, i+4)) && isDigit(at(line, i-1)) && isDigit(at(line, i-2)):
			return false
		case !isDigit(c) && c > ' ' && c != '.' && c != '-' && c != '+' && c != ',' && c != 'e':
			return false
		}
	}
	return true
}

func hasClockColon(line []byte) bool {
	for i, c := range line {
		if c == ':' && isDigit(at(line, i-1)) && isDigit(at(line, i+1)) {
			return true
		}
	}
	return false
}

func (p *present) isTimeOfDay(match [][]byte) bool {
	if match == nil {
		return false
	}
	fields, half := match[1:4], bytes.ToLower(bytes.TrimSpace(match[4]))
	if match[1] == nil {
		fields = match[5:8]
	}
	var clock [3]int
	for i, field := range fields {
		clock[i], _ = strconv.Atoi(string(field)) // absent seconds are zero
	}
	if len(half) > 0 {
		if clock[0] %= 12; half[0] == 'p' {
			clock[0] += 12
		}
	}
	second := clock[0]*3600 + clock[1]*60 + clock[2]
	return clock[0] < 24 && slices.ContainsFunc(p.periods, func(q period) bool { return (second-q.from+day)%day <= q.length })
}
