package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

type hotspotsInput struct {
	projectInput
	Hotness    []string `json:"hotness,omitempty" enum:"YES,MAYBE,NO" minItems:"1" default:"[\"YES\",\"MAYBE\"]"`
	RegionType string   `json:"region_type,omitempty" enum:"loop,function"`
	FilePath   string   `json:"file_path,omitempty" desc:"Only regions in this source file"`
	Limit      int      `json:"limit,omitempty" default:"20" min:"0"`
}

type hotspotsOutput struct {
	header
	ByHotness  *hotnessCounts `json:"num_regions_by_hotness,omitempty"`
	NumRegions int            `json:"num_regions"`
	Truncated  bool           `json:"truncated,omitempty"`
	Warning    string         `json:"warning,omitempty"`
	NextStep   string         `json:"next_step,omitempty"`
	Regions    []hotRegion    `json:"regions"`
}

type hotnessCounts struct {
	Yes   int `json:"YES"`
	Maybe int `json:"MAYBE"`
	No    int `json:"NO"`
}

type hotRegion struct {
	fileLine
	Type    string `json:"type"`
	Name    string `json:"name,omitempty"`
	Hotness string `json:"hotness"`
	// Share is its part of the sampled run, if it has one.
	Share      float64   `json:"share,omitempty"`
	MaxRuntime float64   `json:"max_runtime"`
	Runtimes   []float64 `json:"runtimes"`
}

var hotnessOrder = []string{profile.HotYes, profile.HotMaybe, profile.HotNo}

const twoInputSizes = "Call gather_data with hotspot_config_names naming two configurations whose inputs differ in size."

func (s *Service) hotspotsTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_hotspots",
		Description: "Lists the loops and functions that take the time, callees included, hottest class first. After profile_program, YES takes 10% " +
			"of the run or more, and MAYBE less. After gather_data with hotspot_config_names, YES takes more time than average and grows " +
			"faster with the input, MAYBE does one of the two, and times are those of an unoptimized build.",
		ReadOnly: true, Idempotent: true,
	}, s.hotspots)
}

func (s *Service) hotspots(ctx context.Context, in hotspotsInput) (hotspotsOutput, error) {
	out := hotspotsOutput{header: in.success()}
	view, err := s.view(ctx, in.projectInput)
	if err != nil {
		return out, err
	}
	all, err := view.hotspots()
	if errors.Is(err, fs.ErrNotExist) {
		out.NextStep = "There are no hotspot results. Call profile_program, or gather_data with hotspot_config_names."
		return out, nil
	}
	if err != nil {
		return out, err
	}
	file, err := view.optionalFile(in.FilePath)
	if err != nil {
		return out, err
	}
	shares := view.sampledShares()
	out.ByHotness = &hotnessCounts{}
	counts := []*int{&out.ByHotness.Yes, &out.ByHotness.Maybe, &out.ByHotness.No}
	for _, h := range all {
		*counts[slices.Index(hotnessOrder, h.Hotness)]++
		kind := strings.ToLower(h.Type)
		if !slices.Contains(in.Hotness, h.Hotness) || cmp.Or(in.RegionType, kind) != kind || cmp.Or(file, h.File) != h.File {
			continue
		}
		if out.NumRegions++; len(out.Regions) < in.Limit {
			out.Regions = append(out.Regions, hotRegion{view.fileLine(h.Location()), kind, h.Name, h.Hotness, shares[regionKey{h.Type, h.Location()}], h.Max, h.Runtimes})
		}
	}
	out.Warning = sentences(hotspotWarning(all), view.drift())
	switch {
	case len(out.Regions) < out.NumRegions:
		out.noteCut("raise limit, or narrow with hotness, region_type or file_path")
	case out.NumRegions == 0 && len(all) > 0:
		out.NextStep = "No region passes the filters. Widen hotness, or leave out region_type and file_path."
	}
	return out, nil
}

func (out *hotspotsOutput) noteCut(remedy string) {
	out.Truncated = true
	out.NextStep = fmt.Sprintf("These are the hottest %d of %d regions. For the rest, %s.", len(out.Regions), out.NumRegions, remedy)
}

// Shrink implements [mcptool.Shrinker].
func (out *hotspotsOutput) Shrink(excess int) bool {
	had := len(out.Regions)
	out.Regions = without(out.Regions, excess)
	out.noteCut("narrow with hotness, region_type or file_path")
	return had > 0
}

// loadRankedHotspots reads the hotspots, hottest first, with the names of the source.
func loadRankedHotspots(dir string) ([]profile.Hotspot, error) {
	all, err := profile.LoadHotspots(dir)
	for i, h := range all {
		all[i].Name, all[i].Runtimes = "", orEmpty(h.Runtimes)
		if h.Type == profile.HotspotFunction {
			all[i].Name = profile.FunctionName(h.Name)
		}
	}
	return ranked(all), err
}

func ranked(all []profile.Hotspot) []profile.Hotspot {
	slices.SortStableFunc(all, func(a, b profile.Hotspot) int {
		return cmp.Or(slices.Index(hotnessOrder, a.Hotness)-slices.Index(hotnessOrder, b.Hotness), cmp.Compare(b.Max, a.Max), a.Location().Compare(b.Location()))
	})
	return all
}

// sampledHotspots gives profile_program's loops and functions in the form of DiscoPoP's, with the time of the run.
func (v *view) sampledHotspots() (all []profile.Hotspot, seconds float64, err error) {
	const surelyHot = 0.1
	run, err := summary.Load(v.Project, v.Record(project.SampleStage))
	add := func(kind, name, path string, line int, share float64) {
		file, err := v.file(path)
		if err != nil {
			return // It lies in a unit that clang could not read.
		}
		taken := math.Round(share*run.Seconds*1e4) / 1e4
		h := profile.Hotspot{Type: kind, File: file, Line: line, Name: shortName(name), Hotness: profile.HotMaybe, Runtimes: []float64{taken}, Max: taken}
		if share >= surelyHot {
			h.Hotness = profile.HotYes
		}
		all = append(all, h)
	}
	for _, f := range run.Functions {
		add(profile.HotspotFunction, f.Name, f.File, f.Line, f.Share)
	}
	for _, l := range run.Evidence.Loops {
		add(profile.HotspotLoop, "", l.File, l.Line, l.Share)
	}
	return ranked(all), run.Seconds, err
}

type regionKey struct {
	kind string
	profile.Location
}

func (v *view) sampledShares() map[regionKey]float64 {
	shares := map[regionKey]float64{}
	sampled, seconds, _ := v.sampledHotspots() // Without samples no region has a share.
	for _, h := range slices.Backward(sampled) {
		shares[regionKey{h.Type, h.Location()}] = hundredths(h.Max / seconds)
	}
	return shares
}

func hotspotWarning(all []profile.Hotspot) string {
	const sameInEveryRun = 0.5 // as max / (min + max)
	switch {
	case len(all) == 0:
		return "The runs measured no region. Check that the configurations that were profiled run the program."
	case !slices.ContainsFunc(all, func(h profile.Hotspot) bool { return h.Ratio != sameInEveryRun }):
		return "Only one input size was measured, so the classes do not tell how the time grows. " + twoInputSizes
	}
	return ""
}
