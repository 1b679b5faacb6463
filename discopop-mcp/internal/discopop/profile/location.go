package profile

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
)

// Location is a line of a source file, which DiscoPoP writes "fid:line".
// The zero Location is an unknown place.
type Location struct {
	File int // the file's number in FileMapping.txt
	Line int
}

// DiscoPoP packs a location into 14 and 18 bits, and sets all of them where it has none.
const (
	unsetFile = 1<<14 - 1
	unsetLine = 1<<18 - 1
)

// parseLocation reads "fid:line". DiscoPoP's ways to say "nowhere" give the zero Location.
func parseLocation(text []byte) (Location, bool) {
	if len(text) == 0 || string(text) == "*" {
		return Location{}, true
	}
	fileText, lineText, _ := bytes.Cut(text, []byte(":"))
	file, fileOK := number(fileText)
	line, lineOK := number(lineText)
	if !fileOK || !lineOK {
		return Location{}, false
	}
	if file == 0 || file == unsetFile || line == 0 || line == unsetLine {
		return Location{}, true
	}
	return Location{file, line}, true
}

// Known reports whether l is a place in a source file.
func (l Location) Known() bool { return l.Line > 0 }

// Compare orders locations by file, then line.
func (l Location) Compare(other Location) int {
	return cmp.Or(cmp.Compare(l.File, other.File), cmp.Compare(l.Line, other.Line))
}

func (l Location) String() string { return strconv.Itoa(l.File) + ":" + strconv.Itoa(l.Line) }

// MarshalText writes "fid:line".
func (l Location) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads "fid:line".
func (l *Location) UnmarshalText(text []byte) error {
	location, ok := parseLocation(text)
	if !ok {
		return errors.New("not a location")
	}
	*l = location
	return nil
}
