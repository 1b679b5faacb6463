package profile

import "io"

// The outcomes of a [Decision].
const (
	Accepted    = "accepted"
	Rejected    = "rejected"
	NotReported = "not_reported"
)

// Decisions says why the explorer did or did not suggest something for each region that it considered.
type Decisions struct {
	// Detectors gives the pattern types that each detector reported. It is nil if the file does not say.
	Detectors map[string][]string `json:"detectors"`
	All       []Decision          `json:"decisions"`
}

// Decision is one detector's judgement of one region.
type Decision struct {
	Detector     string       `json:"detector"`
	PatternTypes []string     `json:"pattern_types"`
	Region       Region       `json:"region"`
	Outcome      string       `json:"outcome"`
	Patterns     []PatternRef `json:"patterns"`
	Reasons      []Reason     `json:"reasons"`
}

// Region is a range of lines, both ends included.
type Region struct {
	NodeID    string `json:"node_id"`
	File      int    `json:"file_id"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Kind      string `json:"kind"`
}

// PatternRef names a [Pattern].
type PatternRef struct {
	Type string `json:"type"`
	ID   int    `json:"pattern_id"`
}

// Reason is one ground for a rejection.
type Reason struct {
	Kind       string            `json:"kind"`
	Message    string            `json:"message"`
	Dependency *ReasonDependency `json:"dependency"`
	Details    *ReasonDetails    `json:"details"`
}

// ReasonDependency is the dependence that a [Reason] rests on.
type ReasonDependency struct {
	Type          string   `json:"type"`
	Variable      string   `json:"variable"`
	Source        Location `json:"source_line"`
	Sink          Location `json:"sink_line"`
	Origin        string   `json:"origin"` // "dynamic", "static" or ""
	ElementAccess bool     `json:"element_access"`
}

// ReasonDetails holds every detail that the explorer writes. Each kind of reason sets a few.
type ReasonDetails struct {
	ExitLines             []Location `json:"exit_lines"`
	MaximumIterationCount *int64     `json:"maximum_iteration_count"`
	EntryCount            *int64     `json:"entry_count"`
	ReductionVariables    []string   `json:"reduction_variables"`
	PatternID             *int       `json:"pattern_id"`
	PatternType           string     `json:"pattern_type"`
	NodeID                string     `json:"node_id"`
	File                  int        `json:"file_id"`
	StartLine             int        `json:"start_line"`
	EndLine               int        `json:"end_line"`
	Reasons               []string   `json:"reasons"` // the kinds of the duplicated pattern's reasons
}

// LoadDecisions reads pattern_decisions.json.
func LoadDecisions(dir string) (*Decisions, error) { return load(dir, DecisionsFile, parseDecisions) }

func parseDecisions(r io.Reader) (*Decisions, error) {
	var file struct {
		Version int `json:"format_version"`
		Decisions
	}
	err := decodeJSON(r, &file)
	if file.Version != 1 && (err == nil || file.Version != 0) {
		return nil, errVersion
	}
	return &file.Decisions, err
}
