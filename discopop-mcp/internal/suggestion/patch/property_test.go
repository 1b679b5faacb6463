package patch

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Int("seeds", 12, "how many random files the property test tries")

// modelLine is a line of its owner's text, with what each suggestion does to it.
type modelLine struct {
	text, ending string
	changes      map[int]Change
	// padding is far from every loop, so it may be edited by hand.
	padding bool
}

// model is a source file that knows the right result of every step.
type model struct {
	*rand.Rand
	lines   []modelLine
	endings []string
	// loopOf gives each suggestion's loop.
	loopOf  []int
	applied []int
}

func (m *model) add(text string, changes map[int]Change) {
	m.lines = append(m.lines, modelLine{text: text, ending: m.endings[m.IntN(len(m.endings))], changes: changes})
}

func (m *model) newID(loop int) int {
	m.loopOf = append(m.loopOf, loop)
	return len(m.loopOf) - 1
}

// addLoop adds a loop with a plain pragma, and sometimes alternatives that also change its body or follow it.
func (m *model) addLoop(loop int) {
	header, body, after := map[int]Change{m.newID(loop): {Lines: []string{"  " + pragma}}}, map[int]Change{}, map[int]Change{}
	if m.IntN(3) == 0 {
		id := m.newID(loop)
		header[id], body[id] = Change{Lines: []string{"  " + pragma}}, Change{Lines: []string{"#pragma omp atomic"}}
	}
	if m.IntN(3) == 0 {
		id := m.newID(loop)
		header[id] = Change{Lines: []string{"  {", "  double sum = 0;", "  " + pragma + " reduction(+:sum)"}}
		body[id], after[id] = Change{Replace: true, Lines: []string{"    sum += a[i];"}}, Change{Lines: []string{"  *total += sum;", "  }"}}
	}
	m.add("  for (int i = 0; i < n; i++) {", header)
	m.add("    *total += a[i];", body)
	m.add("  }", nil)
	if len(after) > 0 {
		m.add("  tidy();", after)
	}
}

func newModel(seed uint64) *model {
	m := &model{Rand: rand.New(rand.NewPCG(seed, 1))}
	m.endings = [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}[seed%3]
	m.add([]string{"", "\ufeff"}[m.IntN(2)]+"#include <stdio.h>", nil)
	for function, loop := 0, 0; function < 4; function++ {
		m.add(fmt.Sprintf("void f%d(void) {", function), nil)
		m.lines[len(m.lines)-1].padding = true
		// Every function is the same from here on, so every loop has twins.
		for _, text := range []string{"  /* Gr\xf6\xdfe */", "", "  prepare();"} {
			m.add(text, nil)
		}
		for range 1 + m.IntN(2) {
			m.addLoop(loop)
			loop++
		}
		for _, text := range []string{"  finish();", "", "}"} {
			m.add(text, nil)
		}
	}
	if m.IntN(2) == 0 {
		m.lines[len(m.lines)-1].ending = ""
	}
	return m
}

func (m *model) render(ids []int) string {
	var out strings.Builder
	for _, line := range m.lines {
		replaced := false
		for _, id := range ids {
			replaced = replaced || line.changes[id].Replace
			for _, added := range line.changes[id].Lines {
				out.WriteString(added + line.ending)
			}
		}
		if !replaced {
			out.WriteString(line.text + line.ending)
		}
	}
	return out.String()
}

// editByHand adds or removes lines between the loops.
func (m *model) editByHand() {
	at := m.IntN(len(m.lines))
	for !m.lines[at].padding {
		at = (at + 1) % len(m.lines)
	}
	if strings.HasPrefix(m.lines[at].text, "//") && m.IntN(2) == 0 {
		m.lines = slices.Delete(m.lines, at, at+1)
		return
	}
	for range 1 + m.IntN(25) {
		m.lines = slices.Insert(m.lines, at, modelLine{text: fmt.Sprintf("// note %d", m.Int()), ending: m.endings[0], padding: true})
	}
}

func (m *model) changesOf(id int) (changes []Change) {
	for i, line := range m.lines {
		if change, ok := line.changes[id]; ok {
			change.Line = i + 1
			changes = append(changes, change)
		}
	}
	return changes
}

func TestAnyOrderOfStepsIsExactAndHitsTheRightLoop(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(seed)
			f := newFixture(t, m.render(nil))
			for id := range m.loopOf {
				f.suggest(id, m.changesOf(id))
			}
			// Without a copy of the profiled text, twins can be told apart only while they stay in place.
			hasCopy := seed%4 != 0
			if !hasCopy {
				f.asGatheredByDiscoPoP()
			}
			for step := range 16 {
				id := m.IntN(len(m.loopOf))
				switch rival := slices.IndexFunc(m.applied, func(other int) bool { return m.loopOf[other] == m.loopOf[id] }); {
				case m.IntN(5) == 0 && hasCopy:
					m.editByHand()
					f.write("a.c", m.render(m.applied))
				case m.IntN(6) == 0:
					f.loseRecord()
				case rival >= 0:
					f.rollback(m.applied[rival])
					m.applied = slices.Delete(m.applied, rival, rival+1)
				default:
					f.apply(id)
					m.applied = append(m.applied, id)
				}
				f.want("a.c", m.render(m.applied))
				state := Load(f.Project)
				if got, want := slices.Sorted(slices.Values(state.Applied)), slices.Sorted(slices.Values(m.applied)); !slices.Equal(got, want) {
					t.Fatalf("step %d: applied are %v, want %v (%v) in\n%s", step, got, want, state.Notes, f.read("a.c"))
				}
			}
			f.rollback(m.applied...)
			f.want("a.c", m.render(nil))
		})
	}
}
