package trial

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const memoryVersion = 1

// memory holds an engine's finished trials, on disk too, so that a call that
// repeats an interrupted one goes on from there.
type memory struct {
	Version int `json:"format_version"`
	// Setting identifies everything that a verdict depends on, apart from its version.
	Setting string            `json:"setting"`
	Trials  map[string]*Trial `json:"trials"`
	Duels   map[string]bool   `json:"duels"`
	// Timed counts the timed runs behind all this, and Contended those on a busy machine.
	Timed     int `json:"timed_runs"`
	Contended int `json:"contended_runs"`

	mu   sync.Mutex
	path string
}

func recall(e *Engine) (*memory, error) {
	setting, err := e.setting()
	if err != nil {
		return nil, err
	}
	m := &memory{path: e.project.Private("unfinished_trials.json")}
	if project.ReadJSON(m.path, m) != nil || m.Version != memoryVersion || m.Setting != setting || m.Trials == nil || m.Duels == nil {
		m = &memory{Version: memoryVersion, Setting: setting, Trials: map[string]*Trial{}, Duels: map[string]bool{}, path: m.path}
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

// bestRatio is the least [Trial.Ratio] among the valid versions and the baseline.
func (m *memory) bestRatio() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	best := 1.0
	for _, t := range m.Trials {
		if t != nil && t.Outcome == Valid {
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

func (m *memory) duel(key string) (faster, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	faster, known = m.Duels[key]
	return faster, known
}

func (m *memory) keepTrial(key string, t *Trial) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Trials[key] = t
	return project.WriteJSON(m.path, m)
}

func (m *memory) keepDuel(key string, faster bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Duels[key] = faster
	return project.WriteJSON(m.path, m)
}

// Finish forgets the trials of a call that ran to its end, so that the next one measures afresh.
func (e *Engine) Finish() error { return project.RemoveAll(e.memory.path) }
