package sample

import (
	"cmp"
	"io"

	"github.com/google/pprof/profile"
)

// WritePprof saves the profile for `pprof -http=: FILE`, which needs neither the program nor its build.
func (p *Profile) WritePprof(w io.Writer) error {
	// Without a mapping that says so, pprof would look for a binary to symbolize.
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	out := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "time", Unit: "nanoseconds"}},
		Mapping:    []*profile.Mapping{mapping},
		Comments:   p.Notes,
	}
	functions := map[profile.Function]*profile.Function{}
	locations := map[profile.Line]*profile.Location{}
	locate := func(f Frame) *profile.Location {
		key := profile.Function{Name: cmp.Or(f.Function, "["+cmp.Or(f.Module, "unknown")+"]"), Filename: f.File, StartLine: int64(f.StartLine)}
		if functions[key] == nil {
			function := key
			function.ID, function.SystemName = uint64(len(functions)+1), key.Name
			functions[key], out.Function = &function, append(out.Function, &function)
		}
		line := profile.Line{Function: functions[key], Line: int64(f.Line), Column: int64(f.Column)}
		if locations[line] == nil {
			locations[line] = &profile.Location{ID: uint64(len(locations) + 1), Mapping: mapping, Line: []profile.Line{line}}
			out.Location = append(out.Location, locations[line])
		}
		return locations[line]
	}
	for _, s := range p.Stacks {
		sample := &profile.Sample{Value: []int64{s.Time.Nanoseconds()}}
		if s.Waiting {
			sample.Location = append(sample.Location, locate(Frame{Module: "waiting"}))
		}
		for _, f := range s.Frames {
			sample.Location = append(sample.Location, locate(f))
		}
		out.Sample = append(out.Sample, sample)
	}
	return out.Write(w)
}
