package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/effects"
)

// effectsReport is what get_side_effects says about one function.
type effectsReport struct {
	Function           definition       `json:"function"`
	Coverage           effects.Coverage `json:"coverage"`
	Pure               *bool            `json:"pure_on_observed_inputs"`
	PerformsFileIO     bool             `json:"performs_file_io"`
	NumUnprofiledCalls int              `json:"num_unprofiled_calls"`
	UnprofiledCalls    []string         `json:"unprofiled_calls"`
	UnmappedRecords    int              `json:"unmapped_records"`
	Truncated          bool             `json:"truncated"`
	Summary            effectsSummary   `json:"summary"`
	Writes             []effectEntry    `json:"writes"`
	Reads              []effectEntry    `json:"reads"`
	Unknown            []effectEntry    `json:"unknown_access,omitempty"`
	Notes              []string         `json:"notes"`
}

type effectsSummary struct {
	NumEffects int `json:"num_effects"`
	ByAccess   struct {
		Write   int `json:"write"`
		Read    int `json:"read"`
		Unknown int `json:"unknown"`
	} `json:"by_access"`
	ByKind struct {
		Global    int `json:"global"`
		Parameter int `json:"parameter"`
		Other     int `json:"other"`
	} `json:"by_kind"`
	NumCallees int      `json:"num_contributing_callees"`
	Callees    []string `json:"contributing_callees"`
}

type effectEntry struct {
	Name            string       `json:"name"`
	Kind            string       `json:"kind"`
	ThroughPointer  bool         `json:"through_pointer"`
	Source          string       `json:"source"`
	MemberOf        string       `json:"member_of,omitempty"`
	Members         []string     `json:"members,omitempty"`
	NumMembers      int          `json:"num_members,omitempty"`
	NumSites        int          `json:"num_sites"`
	Sites           []effectSite `json:"sites"`
	OutsideNames    []string     `json:"outside_names,omitempty"`
	NumOutsideNames int          `json:"num_outside_names,omitempty"`
}

type effectSite struct {
	File string   `json:"file,omitempty"`
	Line int      `json:"line"`
	Via  []string `json:"via"`
}

func (v *view) effectsReport(f *effects.Function, r *effects.Result, in sideEffectsInput) *effectsReport {
	matched := in.matching(r.Effects)
	report := &effectsReport{
		Function: v.definitions([]*effects.Function{f})[0], Coverage: r.Coverage, Pure: r.Pure, PerformsFileIO: r.PerformsFileIO,
		NumUnprofiledCalls: len(r.UnprofiledCalls), UnprofiledCalls: orEmpty(firstOf(r.UnprofiledCalls, maxNames)),
		UnmappedRecords: r.Unattributed, Summary: summarize(matched), Notes: effectNotes(r),
		Writes: []effectEntry{}, Reads: []effectEntry{},
	}
	sites := maxSites
	if in.VarName != "" {
		sites = maxSitesOfOneVar
	}
	lists := []*[]effectEntry{&report.Writes, &report.Reads, &report.Unknown}
	for _, e := range firstOf(matched, maxEffects) {
		*lists[e.Access] = append(*lists[e.Access], v.effectEntry(e, f.File, sites))
	}
	report.Truncated = len(matched) > maxEffects
	return report
}

func (r *effectsReport) cutStep() string {
	if !r.Truncated {
		return ""
	}
	return fmt.Sprintf("These are the first %d of %d entries. For the rest, narrow with access, kinds, var_name or include_callees=false.",
		len(r.Writes)+len(r.Reads)+len(r.Unknown), r.Summary.NumEffects)
}

func summarize(matched []memberEffect) effectsSummary {
	s := effectsSummary{NumEffects: len(matched)}
	var callees []string
	for _, e := range matched {
		*[]*int{&s.ByAccess.Write, &s.ByAccess.Read, &s.ByAccess.Unknown}[e.Access]++
		*[]*int{&s.ByKind.Global, &s.ByKind.Parameter, &s.ByKind.Other}[e.Kind]++
		for _, site := range e.Sites {
			if len(site.Via) > 0 {
				callees = append(callees, site.Via[len(site.Via)-1])
			}
		}
	}
	slices.Sort(callees)
	callees = slices.Compact(callees)
	s.NumCallees, s.Callees = len(callees), orEmpty(firstOf(callees, maxNames))
	return s
}

func (v *view) effectEntry(e memberEffect, file, maxShown int) effectEntry {
	entry := effectEntry{Name: e.Name, Kind: e.Kind.String(), ThroughPointer: e.ThroughPointer, Source: "observed"}
	if e.Static {
		entry.Source = "static"
	}
	var members []string
	for i, site := range e.Sites {
		if site.Member != "" {
			members = append(members, site.Member)
		}
		// A line that accesses two members is one site.
		if i > 0 && site.Location == e.Sites[i-1].Location && slices.Equal(site.Via, e.Sites[i-1].Via) {
			continue
		}
		if entry.NumSites++; entry.NumSites <= maxShown {
			shown := effectSite{Line: site.Line, Via: collapseRuns(site.Via)}
			if site.File != file {
				shown.File = v.files[site.File]
			}
			entry.Sites = append(entry.Sites, shown)
		}
	}
	if e.member != "" {
		entry.Name, entry.MemberOf = e.member, e.Name
		return entry
	}
	slices.Sort(members)
	entry.Members, entry.NumMembers = cutAt(slices.Compact(members), maxNames)
	entry.OutsideNames, entry.NumOutsideNames = cutAt(e.OutsideNames, maxNames)
	return entry
}

// collapseRuns writes a function that calls itself once, as in "f(int) x5".
func collapseRuns(via []string) (collapsed []string) {
	for len(via) > 0 {
		run := 1
		for run < len(via) && via[run] == via[0] {
			run++
		}
		name := via[0]
		if run > 1 {
			name = fmt.Sprintf("%s x%d", name, run)
		}
		collapsed, via = append(collapsed, name), via[run:]
	}
	return collapsed
}

func effectNotes(r *effects.Result) []string {
	notes := []string{"These effects were observed on the profiled inputs only."}
	if r.Unattributed > 0 {
		notes = append(notes, fmt.Sprintf("%d writes through pointers could not be attributed to memory inside or outside the call.", r.Unattributed))
	}
	if n := len(r.WithoutFacts); n > 0 {
		notes = append(notes, fmt.Sprintf("Source-level facts are missing for %d functions (%s), so purity cannot be shown. After an edit, call gather_data.",
			n, strings.Join(firstOf(r.WithoutFacts, 3), ", ")))
	}
	if r.Recursive {
		notes = append(notes, "In via, x2 stands for two or more levels of a recursion: DiscoPoP does not record its depth.")
	}
	if len(r.UnprofiledCalls) > 0 {
		notes = append(notes, "What the unprofiled_calls read and write was not observed.")
	}
	return notes
}
