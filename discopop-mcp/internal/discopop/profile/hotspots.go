package profile

import (
	"io"
	"maps"
	"slices"
)

// The classes of hotness, and the types of region, as Hotspots.json spells them.
const (
	HotYes   = "YES"
	HotMaybe = "MAYBE"
	HotNo    = "NO"

	HotspotLoop     = "LOOP"
	HotspotFunction = "FUNCTION"
)

// Hotspot is a loop or function with its inclusive run times, in seconds.
type Hotspot struct {
	Type    string `json:"typ"`
	File    int    `json:"fid"`
	Line    int    `json:"lineNum"`
	Name    string `json:"name"` // a function's linker name
	Hotness string `json:"hotness"`
	// Runtimes leaves out each run in which the region measured 0 µs.
	Runtimes []float64 `json:"runtimes"`
	Average  float64   `json:"avr"`
	Min      float64   `json:"minVal"`
	Max      float64   `json:"maxVal"`
	Ratio    float64   `json:"ratio"` // Max / (Min + Max)
}

// Location returns where the region starts.
func (h Hotspot) Location() Location { return Location{h.File, h.Line} }

// LoadHotspots reads Hotspots.json, in the file's order.
func LoadHotspots(dir string) ([]Hotspot, error) { return load(dir, HotspotsFile, parseHotspots) }

func parseHotspots(r io.Reader) ([]Hotspot, error) {
	var lists map[string][]Hotspot
	if err := decodeJSON(r, &lists); err != nil || lists == nil {
		return nil, errNotJSON
	}
	var all []Hotspot
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		all = append(all, lists[name]...)
	}
	for _, h := range all {
		if h.Hotness != HotYes && h.Hotness != HotMaybe && h.Hotness != HotNo || h.Type != HotspotLoop && h.Type != HotspotFunction {
			return nil, errNotJSON
		}
	}
	return all, nil
}
