package unidiff

import (
	"math/bits"
	"slices"
)

// change replaces the lines of one span with those of another.
type change struct{ before, after span }

// compare finds a shortest edit script, by Hirschberg's division over a
// bit-parallel longest common subsequence. Its cost does not depend on how much
// differs: at most len(before)*len(after)/32 word operations, in linear space.
// Libraries built on Myers' algorithm either give up on unrelated assembly
// listings or take fifty times as long.
func compare(before, after []string) []change {
	ids := make(map[string]int, len(before))
	number := func(lines []string) []int {
		numbers := make([]int, len(lines))
		for i, line := range lines {
			id, known := ids[line]
			if !known {
				id = len(ids)
				ids[line] = id
			}
			numbers[i] = id
		}
		return numbers
	}
	m := matcher{a: number(before), b: number(after)}
	m.masks = make([]uint64, len(ids))
	m.match(span{0, len(before)}, span{0, len(after)})
	return m.changes
}

type matcher struct {
	a, b    []int
	masks   []uint64 // For each distinct line, where it stands among the 64 lines at hand.
	changes []change
}

func (m *matcher) match(a, b span) {
	for a.start < a.end && b.start < b.end && m.a[a.start] == m.b[b.start] {
		a.start++
		b.start++
	}
	for a.start < a.end && b.start < b.end && m.a[a.end-1] == m.b[b.end-1] {
		a.end--
		b.end--
	}
	if a.start == a.end || b.start == b.end {
		m.record(a, b)
		return
	}
	columns := m.b[b.start:b.end]
	if a.end-a.start == 1 {
		if at := slices.Index(columns, m.a[a.start]); at >= 0 {
			m.record(span{a.start, a.start}, span{b.start, b.start + at})
			a.start, b.start = a.end, b.start+at+1
		}
		m.record(a, b)
		return
	}
	middle := (a.start + a.end) / 2
	head := m.commonLengths(m.a[a.start:middle], columns)
	tail := m.commonLengths(reversed(m.a[middle:a.end]), reversed(columns))
	split, best := 0, 0
	for i := range head {
		if common := head[i] + tail[len(columns)-i]; common > best {
			split, best = i, common
		}
	}
	if best == 0 {
		m.record(a, b)
		return
	}
	m.match(span{a.start, middle}, span{b.start, b.start + split})
	m.match(span{middle, a.end}, span{b.start + split, b.end})
}

// commonLengths gives, for each prefix of columns, the length of its longest
// subsequence in common with rows (Hyyrö, 2004), taking 64 columns at a time.
func (m *matcher) commonLengths(rows, columns []int) []int {
	lengths := make([]int, 1, len(columns)+1)
	carries := make([]uint64, len(rows))
	for block := range slices.Chunk(columns, 64) {
		for bit, id := range block {
			m.masks[id] |= 1 << bit
		}
		unmatched := ^uint64(0)
		for i, id := range rows {
			var sum uint64
			sum, carries[i] = bits.Add64(unmatched, unmatched&m.masks[id], carries[i])
			unmatched = sum | unmatched&^m.masks[id]
		}
		for bit, id := range block {
			m.masks[id] = 0
			length := lengths[len(lengths)-1]
			if unmatched&(1<<bit) == 0 {
				length++
			}
			lengths = append(lengths, length)
		}
	}
	return lengths
}

// record appends a change, joining it to the previous one where they touch.
func (m *matcher) record(a, b span) {
	if a.start == a.end && b.start == b.end {
		return
	}
	if n := len(m.changes); n > 0 && m.changes[n-1].before.end == a.start {
		m.changes[n-1].before.end, m.changes[n-1].after.end = a.end, b.end
		return
	}
	m.changes = append(m.changes, change{a, b})
}

func reversed(s []int) []int {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}
