package profile

import (
	"errors"
	"io/fs"
)

// LineDependence is a dependence between two places in the source, whatever the calls that led there.
type LineDependence struct {
	Type   DepType
	Source Location
	Sink   Position
	Name   string // the profiler's name at the sink
	Scalar bool   // see [Variable.Scalar]
	// Observed is false for a dependence that only the compiler found, as in code that never ran.
	Observed bool
}

// LoadLineDependences merges both dependency files. It leaves out first writes, and accesses without a position.
func LoadLineDependences(dir string) ([]LineDependence, error) {
	type key struct {
		sink, source uint32
		kind         DepType
	}
	var all []LineDependence
	instructions, err := LoadInstructions(dir)
	if err != nil {
		return nil, err
	}
	seen, observed := map[key]struct{}{}, true
	add := func(d Dependence) {
		k := key{d.Sink.Instruction, d.Source.Instruction, d.Type}
		if _, again := seen[k]; again || d.Type == INIT {
			return
		}
		seen[k] = struct{}{}
		sink, hasSink := instructions.At(k.sink)
		source, hasSource := instructions.At(k.source)
		if hasSink && hasSource {
			all = append(all, LineDependence{d.Type, source.Location, sink, d.Variable.Name, d.Variable.Scalar(), observed})
		}
	}
	if _, err := ScanDynamic(dir, add); err != nil {
		return nil, err
	}
	observed = false
	// The explorer, too, does without the static file.
	if _, err := ScanStatic(dir, add); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return all, nil
}
