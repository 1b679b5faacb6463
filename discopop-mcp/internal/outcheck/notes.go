package outcheck

import (
	"bytes"
	"fmt"
	"strconv"
)

// reason says why a part of the output is not compared.
type reason string

const (
	timing      reason = "timing"
	rate        reason = "rate"
	threadCount reason = "thread count"
	dateOrPath  reason = "date or path"
	processFact reason = "process detail" // an address, process id or memory use
	perRunLines reason = "lines whose number varies"
	unexplained reason = "varies between sequential runs"
)

const (
	maxSentences = 8
	excerptBytes = 72
)

// notes counts what was ignored, keeping one example for each stream and reason.
type notes struct {
	order  []*note
	byKind map[noteKey]*note
}

type noteKey struct {
	stream string
	why    reason
}

type note struct {
	noteKey
	example string
	count   int
}

// add takes the example as a function, since it may be called millions of times.
func (n *notes) add(stream string, why reason, example func() string) {
	key := noteKey{stream, why}
	if n.byKind[key] == nil {
		if n.byKind == nil {
			n.byKind = map[noteKey]*note{}
		}
		n.byKind[key] = &note{noteKey: key, example: example()}
		n.order = append(n.order, n.byKind[key])
	}
	n.byKind[key].count++
}

func (n *notes) total(why reason) int {
	sum := 0
	for _, item := range n.order {
		if item.why == why {
			sum += item.count
		}
	}
	return sum
}

func (n *notes) first(why reason) string {
	for _, item := range n.order {
		if item.why == why {
			return item.example
		}
	}
	return ""
}

func (n *notes) sentences() []string {
	var out []string
	for i, item := range n.order {
		if i == maxSentences {
			return append(out, fmt.Sprintf("and %d more kinds", len(n.order)-i))
		}
		text := fmt.Sprintf("%s: %s", item.why, item.example)
		if item.count > 1 {
			text += fmt.Sprintf(", and %d more", item.count-1)
		}
		out = append(out, text)
	}
	return out
}

// excerpt quotes the part of a line around a byte offset. Quoting keeps control
// characters and bytes that are not UTF-8 out of the answer.
func excerpt(line []byte, at int) string {
	line = bytes.TrimRight(line, "\r\n")
	from := max(0, min(at-excerptBytes/2, len(line)-excerptBytes))
	to := min(len(line), from+excerptBytes)
	text := string(line[from:to])
	if from > 0 {
		text = "..." + text
	}
	if to < len(line) {
		text += "..."
	}
	return strconv.Quote(text)
}
