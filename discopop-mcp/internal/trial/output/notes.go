package output

import (
	"bytes"
	"fmt"
	"math"
	"slices"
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
	unexplained reason = "varies between the baseline's runs"
)

const excerptBytes = 72

// notes is what a comparison passed over. It counts what was ignored, keeping one example for each reason.
type notes struct {
	ignored []note
	largest Accepted
	// mayBeRounding says that the difference that ended it is a small one between floats.
	mayBeRounding bool
}

type note struct {
	why     reason
	example string
	count   int
}

func (n *notes) find(why reason) int {
	return slices.IndexFunc(n.ignored, func(item note) bool { return item.why == why })
}

// add takes the example as a function, since it may be called millions of times.
func (n *notes) add(why reason, example func() string) {
	if i := n.find(why); i >= 0 {
		n.ignored[i].count++
	} else {
		n.ignored = append(n.ignored, note{why, example(), 1})
	}
}

// accept notes that b was taken for a.
func (n *notes) accept(a, b float64, where func() string) {
	gap := math.Abs(a - b)
	if this := (Accepted{Relative: gap / max(math.Abs(a), math.Abs(b)), Absolute: gap}); this.Exceeds(n.largest) {
		n.largest = Accepted{twoDigits(this.Relative), twoDigits(gap), where()}
	}
}

func twoDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 1, 64), 64) // It parses what it has formatted.
	return rounded
}

func (n *notes) sentences() []string {
	var out []string
	for _, item := range n.ignored {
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
