package trial

import (
	"errors"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// takePrintedTime returns the last time that a stream's end holds, or zero, and
// blanks each one, since it is no result.
func takePrintedTime(path string, clock *regexp.Regexp) (seconds float64, err error) {
	const searched = 8 << 20
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	start := max(0, size-searched)
	text := make([]byte, size-start)
	if _, err := file.ReadAt(text, start); err != nil {
		return 0, err
	}
	var blanked []byte
	copied := 0
	for _, match := range clock.FindAllSubmatchIndex(text, -1) {
		if match[2] < 0 {
			continue
		}
		if number, err := strconv.ParseFloat(strings.TrimSpace(string(text[match[2]:match[3]])), 64); err == nil && !math.IsInf(number, 0) {
			seconds, blanked, copied = number, append(append(blanked, text[copied:match[2]]...), '_'), match[3]
		}
	}
	blanked = append(blanked, text[copied:]...)
	_, err = file.WriteAt(blanked, start)
	return seconds, errors.Join(err, file.Truncate(start+int64(len(blanked))))
}
