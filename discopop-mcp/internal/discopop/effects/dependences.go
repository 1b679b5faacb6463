package effects

import (
	"cmp"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects/memory"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
)

// A Dependence joins two lines, under the source's name for the data at the sink.
type Dependence struct {
	Type         profile.DepType
	Source, Sink profile.Location
	Name         string
	Members      []string // of that variable, if it is a struct
	Profiled     string   // the profiler's name
	Observed     bool
}

// LoadDependences returns each dependence of a profile once, by sink, source, name and type.
func LoadDependences(dir string, program *syntax.Program) ([]Dependence, error) {
	profiled, err := profile.LoadLineDependences(dir)
	if err != nil {
		return nil, err
	}
	atlas := memory.NewAtlas(program)
	all := make([]Dependence, len(profiled))
	for i, d := range profiled {
		all[i] = Dependence{Type: d.Type, Source: d.Source, Sink: d.Sink.Location, Name: profile.SourceName(d.Name), Profiled: d.Name, Observed: d.Observed}
		if d.Scalar {
			continue
		}
		if access, found := atlas.At(d.Sink, d.Type != profile.RAW, d.Name); found {
			all[i].Name = cmp.Or(access.Name(), all[i].Name)
			if access.Member != "" {
				all[i].Members = []string{access.Member}
			}
		}
	}
	slices.SortStableFunc(all, compareDependences)
	merged := all[:0]
	for _, d := range all {
		if len(merged) == 0 || compareDependences(merged[len(merged)-1], d) != 0 {
			merged = append(merged, d)
			continue
		}
		last := &merged[len(merged)-1]
		last.Members, last.Observed = sortedSet(append(last.Members, d.Members...)), last.Observed || d.Observed
	}
	return merged, nil
}

// At returns those of the sorted dependences whose sink is on a line.
func At(all []Dependence, sink profile.Location) []Dependence {
	start, _ := slices.BinarySearchFunc(all, sink, func(d Dependence, sink profile.Location) int { return d.Sink.Compare(sink) })
	end := start
	for end < len(all) && all[end].Sink == sink {
		end++
	}
	return all[start:end]
}

func compareDependences(a, b Dependence) int {
	return cmp.Or(a.Sink.Compare(b.Sink), a.Source.Compare(b.Source), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
}
