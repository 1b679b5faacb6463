package profile

import (
	"bytes"
	"cmp"
	"io"
	"slices"
)

// Position is where an instruction stands in the source. Column is 0 if unknown.
type Position struct {
	Location
	Column int
}

// Instructions maps the instruction ids of one build to their positions.
type Instructions struct {
	sorted []instruction
}

type instruction struct{ id, file, line, column uint32 }

// LoadInstructions reads instructionID_to_lineID_mapping.txt.
func LoadInstructions(dir string) (*Instructions, error) {
	return load(dir, InstructionsFile, parseInstructions)
}

// At returns an instruction's position, if it has one.
func (m *Instructions) At(id uint32) (Position, bool) {
	at, found := slices.BinarySearchFunc(m.sorted, id, func(in instruction, id uint32) int { return cmp.Compare(in.id, id) })
	if !found {
		return Position{}, false
	}
	return m.sorted[at].position(), true
}

// All yields the instructions that have a position, by rising id.
func (m *Instructions) All(yield func(id uint32, at Position) bool) {
	for _, in := range m.sorted {
		if !yield(in.id, in.position()) {
			return
		}
	}
}

func (in instruction) position() Position {
	return Position{Location{int(in.file), int(in.line)}, int(in.column)}
}

func parseInstructions(r io.Reader) (*Instructions, error) {
	var all []instruction
	err := eachLine(r, func(line []byte) bool {
		idText, rest := field(line)
		place, _ := field(rest)
		id, idOK := number32(idText)
		column, columnOK := uint32(0), true
		if bytes.Count(place, []byte(":")) == 2 {
			colon := bytes.LastIndexByte(place, ':')
			column, columnOK = number32(place[colon+1:])
			place = place[:colon]
		}
		at, placeOK := parseLocation(place)
		if at.Known() {
			all = append(all, instruction{id, uint32(at.File), uint32(at.Line), column}) //nolint:gosec // both were read as 32 bits
		}
		return idOK && columnOK && placeOK && len(place) > 0
	})
	if err == nil && len(all) == 0 {
		err = errEmpty
	}
	slices.SortStableFunc(all, func(a, b instruction) int { return cmp.Compare(a.id, b.id) })
	return &Instructions{all}, err
}

func number32(text []byte) (uint32, bool) {
	value, ok := number(text)
	return uint32(value), ok //nolint:gosec // number refuses anything wider
}
