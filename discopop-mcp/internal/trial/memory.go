package trial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output"
)

const memoryVersion = 2

// memory holds an engine's finished trials, on disk too, so that a call that
// repeats an interrupted one goes on from there.
type memory struct {
	Version int `json:"format_version"`
	// Setting identifies everything that a verdict depends on, apart from its version.
	Setting     string            `json:"setting"`
	Trials      map[string]*Trial `json:"trials"`
	Comparisons map[string]bool   `json:"comparisons"`
	// Fresh has each version's runs against the baseline that played no part in choosing it.
	Fresh map[string]series `json:"fresh_runs"`
	// Times goes by version and node.
	Times map[string]times `json:"times"`
	// Largest goes by a version's name, which its builds for the checks share.
	Largest map[string]output.Accepted `json:"largest_differences"`
	// Timed counts the timed runs behind all this, and Contended those on a busy machine.
	Timed     int `json:"timed_runs"`
	Contended int `json:"contended_runs"`

	mu   sync.Mutex
	path string
}

// times sums up the timed runs of one version on one node.
type times struct {
	Shortest float64 `json:"shortest"`
	latest   float64
	at       time.Time
}

func recall(e *Engine) (*memory, error) {
	setting, err := e.setting()
	if err != nil {
		return nil, err
	}
	empty := func() *memory {
		return &memory{
			Version: memoryVersion, Setting: setting, path: e.project.Private("unfinished_trials.json"), Trials: map[string]*Trial{},
			Comparisons: map[string]bool{}, Fresh: map[string]series{}, Times: map[string]times{}, Largest: map[string]output.Accepted{},
		}
	}
	m := empty()
	if project.ReadJSON(m.path, m) != nil || m.Version != memoryVersion || m.Setting != setting ||
		m.Trials == nil || m.Comparisons == nil || m.Fresh == nil || m.Times == nil || m.Largest == nil {
		m = empty()
	}
	return m, nil
}

// setting covers data files by size and time, since they can be huge.
func (e *Engine) setting() (string, error) {
	p := e.project
	files, err := p.Inputs(e.baseline.Files)
	if err != nil {
		return "", err
	}
	for _, root := range []string{p.Root, p.ScriptPath("", "")} {
		err := project.Walk(root, func(path string, entry fs.DirEntry) error {
			rel, _ := p.Rel(path)
			if info, err := entry.Info(); err == nil && files[rel] == "" {
				files[rel] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	options, err := json.Marshal(e.Options)
	return project.Hash(options, []byte(files.Digest())), err
}

// trial returns a copy, so that the caller may change it.
func (m *memory) trial(key string) *Trial {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.Trials[key]; t != nil {
		return new(*t)
	}
	return nil
}

func (m *memory) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.Trials)
}

// bestRatio is the least [Trial.Ratio] among the versions that were not rejected and the baseline.
func (m *memory) bestRatio() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	best := 1.0
	for _, t := range m.Trials {
		if t != nil && !t.Rejected() {
			best = min(best, t.Ratio())
		}
	}
	return best
}

func (m *memory) countRun(contended bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Timed++; contended {
		m.Contended++
	}
}

func (m *memory) times(key string) times {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Times[key]
}

func (m *memory) keepTime(key string, seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Times[key] = times{min(seconds, cmp.Or(m.Times[key].Shortest, seconds)), seconds, time.Now()}
}

func (m *memory) fresh(key string) series {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Fresh[key]
}

func (m *memory) keepFresh(key string, s series) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Fresh[key] = s
}

func (m *memory) keepLargest(name string, difference output.Accepted) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if difference.Exceeds(m.Largest[name]) {
		m.Largest[name] = difference
	}
}

func (m *memory) largest(name string) *output.Accepted {
	m.mu.Lock()
	defer m.mu.Unlock()
	if difference, ok := m.Largest[name]; ok {
		return &difference
	}
	return nil
}

func (m *memory) comparison(key string) (faster, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	faster, known = m.Comparisons[key]
	return faster, known
}

func (m *memory) keepTrial(key string, t *Trial) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Trials[key] = t
	return project.WriteJSON(m.path, m)
}

func (m *memory) keepComparison(key string, faster bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Comparisons[key] = faster
	return project.WriteJSON(m.path, m)
}

// Finish forgets the trials of a call that ran to its end, so that the next one measures afresh.
func (e *Engine) Finish() error { return project.RemoveAll(e.memory.path) }
