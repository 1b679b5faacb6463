package regions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

// The layout of tool/regions.c.
const (
	siteCount = 1024
	rowCount  = 256

	kindRegion   = 1
	kindTaskwait = 3
)

type header struct {
	Version, LastSite, LastRow, MostThreads, Cores uint32
	_                                              [3]uint32
	UntilLastEnd                                   time.Duration
	_                                              [3]uint64
}

type site struct {
	Kind, Region   uint32
	Offset         uint64
	Entries        int64
	Wall, TeamTime time.Duration
	_              [2]uint64
	NextBarrier, _ uint32
	Module         [1024]byte
}

type account struct {
	Time       time.Duration
	Count      int64
	StartDelay time.Duration
}

// A file is what the tool wrote, with the threads' accounts added up.
type file struct {
	header
	sites    []site
	accounts [siteCount]account
}

func (s *site) address() llvm.Address {
	module, _, _ := bytes.Cut(s.Module[:], []byte{0})
	return llvm.Address{Module: string(module), Offset: s.Offset}
}

func parse(content []byte) (*file, error) {
	f := &file{}
	at, err := binary.Decode(content, binary.LittleEndian, &f.header)
	if err != nil || f.Version != 1 {
		return nil, errors.New("the record of the parallel regions is damaged")
	}
	f.sites = make([]site, min(int(f.LastSite)+1, siteCount))
	_, err = binary.Decode(content[at:], binary.LittleEndian, f.sites)
	at += siteCount * binary.Size(site{})
	row := make([]account, len(f.sites))
	for n := 0; n <= min(int(f.LastRow), rowCount-1) && err == nil; n++ {
		_, err = binary.Decode(content[min(at+n*binary.Size(f.accounts), len(content)):], binary.LittleEndian, row)
		for i, a := range row {
			sum := &f.accounts[i]
			*sum = account{sum.Time + a.Time, sum.Count + a.Count, sum.StartDelay + a.StartDelay}
		}
	}
	return f, err
}

// load returns what the tool wrote to dir, or nil if no program started LLVM's runtime.
func load(dir string) (*file, error) {
	entries, err := os.ReadDir(dir)
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "regions.") })
	if at < 0 {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(dir, entries[at].Name()))
	if err != nil {
		return nil, err
	}
	return parse(content)
}

func (f *file) symbolized(ctx context.Context, dir string, sources sample.Sources, known places) (*Run, error) {
	profile, err := sample.Read(ctx, dir, sources)
	if err != nil {
		return nil, err
	}
	frames := map[llvm.Address][]sample.Frame{}
	for i := range f.sites {
		frames[f.sites[i].address()] = nil
	}
	if err := sources.Symbolize(ctx, frames); err != nil {
		return nil, err
	}
	return f.assemble(profile, frames, known), nil
}

func (f *file) assemble(profile *sample.Profile, frames map[llvm.Address][]sample.Frame, known places) *Run {
	run := &Run{Threads: int(f.MostThreads), Cores: int(f.Cores), Wall: f.UntilLastEnd}
	stacks := map[uint32][]sample.Stack{}
	for _, s := range profile.Stacks {
		if s.Tag == 0 {
			run.Serial = append(run.Serial, s)
		} else if !s.Waiting {
			stacks[s.Tag] = append(stacks[s.Tag], s)
		}
	}
	for _, s := range profile.Blocked {
		stacks[s.Tag] = append(stacks[s.Tag], s)
	}
	place := func(s *site) evidence.Place {
		own, _ := sample.Stack{Frames: frames[s.address()]}.Caller()
		return evidence.Place{File: own.File, Line: own.Line}
	}
	inRegion, beforeBarrier := map[uint32][]sample.Stack{}, map[uint32][]sample.Stack{}
	for i := range f.sites {
		s, samples := &f.sites[i], stacks[uint32(i)]
		region := cmp.Or(s.Region, uint32(i))
		inRegion[region], beforeBarrier[s.NextBarrier] = append(inRegion[region], samples...), append(beforeBarrier[s.NextBarrier], samples...)
	}
	bySite := map[uint32]*Region{}
	for i := range f.sites {
		s, a, samples := &f.sites[i], f.accounts[i], inRegion[uint32(i)]
		if s.Kind == kindRegion && s.Entries > 0 {
			bySite[uint32(i)] = &Region{
				Place: known.of(s.address(), samples, place(s)), Module: filepath.Base(s.address().Module), Stacks: condensed(samples),
				Entries: s.Entries, Starts: a.Count, Wall: s.Wall, TeamTime: s.TeamTime, Work: a.Time, StartDelay: a.StartDelay,
			}
			run.Regions = append(run.Regions, bySite[uint32(i)])
		}
		// A barrier that the region's code jumps to as its last act seems to be called by the runtime.
		if r := bySite[s.Region]; r != nil && place(s).File != "" {
			r.Waits = append(r.Waits, Wait{place(s), s.Kind == kindTaskwait, a.Count, a.Time, condensed(beforeBarrier[uint32(i)])})
		}
	}
	run.Serial = condensed(run.Serial)
	return run.grouped(func(place evidence.Place) evidence.Place { return place })
}

// maxStacks bounds each list of samples, which is stored with the profile.
const maxStacks = 500

// condensed keeps of each stack the project's lines and the library functions that it calls, and adds up equal ones.
func condensed(stacks []sample.Stack) (kept []sample.Stack) {
	index := map[string]int{}
	for _, s := range stacks {
		_, inside := s.Caller()
		var frames []sample.Frame
		for i, f := range s.Frames {
			if f.Own {
				frames = append(frames, sample.Frame{Frame: llvm.Frame{File: f.File, Line: f.Line}, Own: true})
			} else if i < len(inside) {
				name, _, _ := strings.Cut(f.Function, "(")
				frames = append(frames, sample.Frame{Frame: llvm.Frame{Function: name[:min(len(name), 60)]}, Inlined: f.Inlined, Module: f.Module})
			}
		}
		key := fmt.Sprint(frames, s.Waiting)
		if _, known := index[key]; !known {
			index[key], kept = len(kept), append(kept, sample.Stack{Frames: frames, Waiting: s.Waiting})
		}
		kept[index[key]].Time += s.Time
	}
	slices.SortStableFunc(kept, func(a, b sample.Stack) int { return cmp.Compare(b.Time, a.Time) })
	return kept[:min(len(kept), maxStacks)]
}

// places gives a region the same place in every run: the first that was found for its site, or for its function.
type places struct {
	bySite     map[llvm.Address]evidence.Place
	byFunction map[[2]string]evidence.Place
}

func newPlaces() places {
	return places{map[llvm.Address]evidence.Place{}, map[[2]string]evidence.Place{}}
}

// of prefers a line of the function that the compiler made of the region. The call
// that starts the region tells less: it may be a jump, or have the line before.
func (p places) of(site llvm.Address, stacks []sample.Stack, call evidence.Place) evidence.Place {
	if place, known := p.bySite[site]; known {
		return place
	}
	p.bySite[site] = call
	for _, s := range stacks {
		if f, found := outlined(s); found {
			key := [2]string{f.File, f.Function}
			if f.StartLine > 0 { // Older releases of clang give all these functions one name.
				key[1] = strconv.Itoa(f.StartLine)
			}
			p.byFunction[key] = cmp.Or(p.byFunction[key], evidence.Place{File: f.File, Line: cmp.Or(f.StartLine, f.Line)})
			p.bySite[site] = p.byFunction[key]
			break
		}
	}
	return p.bySite[site]
}

// outlined returns the frame of a region's own function. Tasks have such functions too.
func outlined(s sample.Stack) (sample.Frame, bool) {
	caller := ""
	for _, f := range slices.Backward(s.Frames) {
		byClang := strings.Contains(f.Function, "omp_outlined") && !f.Inlined
		byGCC := strings.Contains(f.Function, "_omp_fn") && strings.HasPrefix(caller, "GOMP_parallel")
		if caller = f.Function; f.Own && f.Line > 0 && (byClang || byGCC) {
			return f, true
		}
	}
	return sample.Frame{}, false
}
