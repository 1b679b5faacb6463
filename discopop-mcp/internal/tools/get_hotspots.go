package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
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
	Type       string    `json:"type"`
	Name       string    `json:"name,omitempty"`
	Hotness    string    `json:"hotness"`
	MaxRuntime float64   `json:"max_runtime"`
	Runtimes   []float64 `json:"runtimes"`
}

var hotnessOrder = []string{profile.HotYes, profile.HotMaybe, profile.HotNo}

const twoInputSizes = "Call gather_data with hotspot_config_names naming two configurations whose inputs differ in size."

func (s *Service) hotspotsTool() mcptool.Tool {
	return mcptool.New(mcptool.Definition{
		Name: "get_hotspots",
		Description: "Lists the loops and functions that take the time, hottest class first. YES: takes more time than average and grows " +
			"faster with the input; MAYBE: one of the two; NO: neither. Times are inclusive seconds of an unoptimised build, " +
			"one for each run. Needs gather_data with hotspot_config_names.",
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
		out.NextStep = "There are no hotspot results. " + twoInputSizes
		return out, nil
	}
	if err != nil {
		return out, err
	}
	file, err := view.optionalFile(in.FilePath)
	if err != nil {
		return out, err
	}
	out.ByHotness = &hotnessCounts{}
	counts := []*int{&out.ByHotness.Yes, &out.ByHotness.Maybe, &out.ByHotness.No}
	for _, h := range all {
		*counts[slices.Index(hotnessOrder, h.Hotness)]++
		kind := strings.ToLower(h.Type)
		if !slices.Contains(in.Hotness, h.Hotness) || cmp.Or(in.RegionType, kind) != kind || cmp.Or(file, h.File) != h.File {
			continue
		}
		if out.NumRegions++; len(out.Regions) < in.Limit {
			out.Regions = append(out.Regions, hotRegion{view.fileLine(h.Location()), kind, h.Name, h.Hotness, h.Max, h.Runtimes})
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
	slices.SortStableFunc(all, func(a, b profile.Hotspot) int {
		return cmp.Or(slices.Index(hotnessOrder, a.Hotness)-slices.Index(hotnessOrder, b.Hotness), cmp.Compare(b.Max, a.Max), a.Location().Compare(b.Location()))
	})
	return all, err
}

func hotspotWarning(all []profile.Hotspot) string {
	const sameInEveryRun = 0.5 // as max / (min + max)
	switch {
	case len(all) == 0:
		return "The runs measured no region. Check that the configurations in hotspot_config_names run the program."
	case !slices.ContainsFunc(all, func(h profile.Hotspot) bool { return h.Ratio != sameInEveryRun }):
		return "Only one input size was measured, so the classes do not tell how the time grows. " + twoInputSizes
	}
	return ""
}
