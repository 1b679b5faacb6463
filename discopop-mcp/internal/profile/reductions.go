package profile

import (
	"io"
	"regexp"
)

// ReductionHint is an update that the compiler took for a reduction. It is
// generous: x = sin(x) + 1 counts as a sum.
type ReductionHint struct {
	Loop      Location
	Line      int // of the update, in the loop's file
	Variable  string
	Operation string // one of + - * & | ^, ">" for a minimum or maximum, or ""
}

var reductionLine = regexp.MustCompile(
	`^ *FileID : (\d+) Loop Line Number : (\d+) Reduction Line Number : (\d+) Variable Name : (.*) Operation Name : *(\S?) *$`)

// LoadReductions reads reduction.txt.
func LoadReductions(dir string) ([]ReductionHint, error) {
	return load(dir, ReductionsFile, parseReductions)
}

func parseReductions(r io.Reader) ([]ReductionHint, error) {
	var hints []ReductionHint
	err := eachLine(r, func(text []byte) bool {
		match := reductionLine.FindSubmatch(text)
		if match == nil {
			return false
		}
		file, fileOK := number(match[1])
		loop, loopOK := number(match[2])
		line, lineOK := number(match[3])
		hints = append(hints, ReductionHint{Location{file, loop}, line, string(match[4]), string(match[5])})
		return fileOK && loopOK && lineOK
	})
	return hints, err
}
