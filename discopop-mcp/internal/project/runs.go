package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// TimeoutCode is how GNU timeout, and so DiscoPoP, records a run that was stopped.
const TimeoutCode = 124

// IDs are suggestion ids. DiscoPoP's files hold them as strings in some places
// and as numbers in others; they are read from either, and written as strings.
type IDs []int

// Strings returns the ids as tools show them. It is never nil.
func (ids IDs) Strings() []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(id)
	}
	return texts
}

// MarshalJSON writes a list of strings.
func (ids IDs) MarshalJSON() ([]byte, error) { return json.Marshal(ids.Strings()) }

// UnmarshalJSON reads a list of strings or numbers.
func (ids *IDs) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(bytes.ReplaceAll(text, []byte(`"`), nil), (*[]int)(ids))
}

// Run is one entry of execution_results.json, in DiscoPoP's format.
type Run struct {
	Applied           IDs     `json:"applied_suggestions"`
	Requested         []int   `json:"requested_suggestions"`
	FailedSuggestions []int   `json:"failed_suggestions"`
	ApplicationFailed bool    `json:"suggestion_application_failed"`
	Label             string  `json:"label"`
	Code              int     `json:"code"`
	Stdout            string  `json:"stdout"`
	Stderr            string  `json:"stderr"`
	TimeoutExpired    bool    `json:"timeout_expired"`
	Time              float64 `json:"time"`
	WallClockTime     float64 `json:"wall_clock_time"`
	TimeSource        string  `json:"time_source"`
	ThreadCount       int     `json:"thread_count"`
	Executed          bool    `json:"executed"`
	Repetitions       int     `json:"repetitions"`
	// Ours: each stream's full size, since only its end is kept, and why a trial was rejected.
	StdoutLength int64  `json:"stdout_length,omitempty"`
	StderrLength int64  `json:"stderr_length,omitempty"`
	Rejection    string `json:"rejection,omitempty"`
}

// Failed reports a run that someone looking for a fault wants to see.
func (r Run) Failed() bool {
	return r.Code != 0 || r.TimeoutExpired || r.ApplicationFailed || len(r.FailedSuggestions) > 0 || r.Rejection != ""
}

// RunKey says whose run an entry is.
type RunKey struct {
	Config, Script string
	Mode           Mode
}

// runList keeps other programs' entries byte for byte. DiscoPoP once wrote one object in place of a list.
type runList []json.RawMessage

func (l *runList) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("{")) {
		*l = runList{bytes.Clone(text)}
		return nil
	}
	return json.Unmarshal(text, (*[]json.RawMessage)(l))
}

type runsFile map[string]map[string]map[Mode]runList

func (p *Project) runsPath() string { return p.Path("project", "execution_results.json") }

// KeyedRun is a run with its place in the record.
type KeyedRun struct {
	RunKey
	Run
}

// Runs reads every recorded run, by configuration, script and settings file.
func (p *Project) Runs() ([]KeyedRun, error) {
	damaged := fault.Newf("execution_results.json is damaged").Next("Call gather_data, which starts a new record.")
	var file runsFile
	if err := ReadJSON(p.runsPath(), &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, damaged
	}
	var runs []KeyedRun
	for config, scripts := range file {
		for script, modes := range scripts {
			for mode, list := range modes {
				for _, entry := range list {
					run := KeyedRun{RunKey: RunKey{config, script, mode}}
					if json.Unmarshal(entry, &run.Run) != nil {
						return nil, damaged
					}
					runs = append(runs, run)
				}
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b KeyedRun) int {
		return cmp.Or(cmp.Compare(a.Config, b.Config), cmp.Compare(a.Script, b.Script), cmp.Compare(a.Mode, b.Mode))
	})
	return runs, nil
}

// MendRuns sets a damaged record of runs aside.
func (p *Project) MendRuns() error {
	if _, err := p.Runs(); err != nil {
		return keepDamaged(p.runsPath())
	}
	return nil
}

// RecordRun adds one of our runs, in place of an earlier one of the same kind.
func (p *Project) RecordRun(key RunKey, run Run) error {
	run.Label, run.Executed, run.Repetitions = "mcp", true, max(run.Repetitions, 1)
	run.Requested, run.FailedSuggestions = append([]int{}, run.Applied...), []int{}
	entry, err := json.Marshal(run)
	if err != nil {
		return err
	}
	// DiscoPoP's own programs take the same lock.
	lock := flock.New(p.runsPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	var file runsFile
	if err := ReadJSON(p.runsPath(), &file); err != nil || file == nil {
		if err := keepDamaged(p.runsPath()); err != nil {
			return err
		}
		file = runsFile{}
	}
	if file[key.Config] == nil {
		file[key.Config] = map[string]map[Mode]runList{}
	}
	if file[key.Config][key.Script] == nil {
		file[key.Config][key.Script] = map[Mode]runList{}
	}
	modes := file[key.Config][key.Script]
	modes[key.Mode] = append(slices.DeleteFunc(modes[key.Mode], func(text json.RawMessage) bool {
		var old Run
		return json.Unmarshal(text, &old) == nil &&
			old.Label == run.Label && old.ThreadCount == run.ThreadCount && slices.Equal(old.Applied, run.Applied)
	}), entry)
	return WriteJSON(p.runsPath(), file)
}
