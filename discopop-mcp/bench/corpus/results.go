package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// A speedup below this is a slowdown, and not noise.
const slowerBelow = 0.97

// record is one server's result on one program: a line of the results file.
type record struct {
	Version int    `json:"version"`
	Program string `json:"program"`
	Server  string `json:"server"`
	journey
	judgement
}

func loadRecords(path string) ([]record, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []record
	for line := range bytes.Lines(data) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil || r.Version != formatVersion {
			return nil, fmt.Errorf("%s: line %d is not a result of version %d", path, len(records)+1, formatVersion)
		}
		records = append(records, r)
	}
	return records, nil
}

func appendRecord(path string, r record) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

func find(records []record, program, server string) (record, bool) {
	i := slices.IndexFunc(records, func(r record) bool { return r.Program == program && r.Server == server })
	if i < 0 {
		return record{}, false
	}
	return records[i], true
}

func (r record) median() string {
	if r.Typical == 0 {
		return ""
	}
	return fmt.Sprintf(" (median %.2fx)", r.Typical)
}

func (r record) isSlower() bool { return r.Speedup > 0 && r.Speedup < slowerBelow }

func (r record) outcome() string {
	switch {
	case r.Wrong != "":
		return "**wrong**"
	case r.Failure != "":
		return "error"
	case len(r.Pragmas) == 0:
		return "unchanged"
	case r.Speedup == 0:
		return "right"
	case r.isSlower():
		return fmt.Sprintf("**slower**, %.2fx%s", r.Speedup, r.median())
	}
	return fmt.Sprintf("%.2fx%s", r.Speedup, r.median())
}

type totals struct {
	programs, wrong, slower, errors, gains, won int
	seconds                                     float64
}

func total(programs []program, records []record, server string) (t totals) {
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	for _, p := range programs {
		r, ok := find(records, p.Name, server)
		count(&t.programs, ok)
		count(&t.wrong, r.Wrong != "")
		count(&t.slower, r.isSlower())
		count(&t.errors, r.Failure != "")
		count(&t.gains, ok && p.Kind == "gain")
		count(&t.won, p.Kind == "gain" && r.Speedup >= p.MinSpeedup)
		t.seconds += r.Seconds
	}
	return t
}

func printTables(w io.Writer, programs []program, records []record, servers []string) {
	fmt.Fprintln(w, "| Server | Programs | Wrong | Slower | Errors | Gains reached | Whole route, s |\n|---|---|---|---|---|---|---|")
	for _, server := range servers {
		t := total(programs, records, server)
		fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d of %d | %.0f |\n", server, t.programs, t.wrong, t.slower, t.errors, t.won, t.gains, t.seconds)
	}
	header, rule := "\n| Program |", "|---|"
	for _, server := range servers {
		header, rule = header+" "+server+" | s |", rule+"---|---|"
	}
	fmt.Fprintln(w, header+"\n"+rule)
	for _, p := range programs {
		fmt.Fprintf(w, "| %s |", p.Name)
		for _, server := range servers {
			if r, ok := find(records, p.Name, server); ok {
				fmt.Fprintf(w, " %s | %.1f |", r.outcome(), r.Seconds)
			} else {
				fmt.Fprint(w, " not run | |")
			}
		}
		fmt.Fprintln(w)
	}
}
