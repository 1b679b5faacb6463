package probe

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
)

// The layout of a process's results, as runtime/results.h has it.
const (
	resultsVersion           = 1
	maxLoops, maxModules     = 256, 64
	maxCalls                 = 4096
	maxSites, maxDependences = 8192, 8192

	entering, leaving, viaUnknown, inHandler = 1, 2, 4, 8
)

type header struct {
	Version, Finished, ModuleCount uint64
	Counts                         [maxLoops]counts
	Modules                        [maxModules]struct {
		Bias, Begin, End uint64
		Path             [1024]byte
	}
	Calls [maxCalls]struct{ Site, Callee uint64 }
}

type counts struct{ Entries, Iterations, Longest, Due int64 }

type totals struct {
	Observed, Consecutive, Gaps, Lost int64
	SiteCount, DependenceCount        uint64
}

type site struct {
	PC      uint64
	Callers [6]uint64
	Via     uint64
	Flags   uint64
}

type dependence struct{ Kind, Source, Sink, Distance uint32 }

type findings struct {
	totals
	sites       []site
	dependences []dependence
}

// A process holds the results of one.
type process struct {
	header
	loops []findings
}

var headerSize, siteSize = binary.Size(&header{}), binary.Size(site{})

var errDamaged = errors.New("the probe's results are damaged")

// readProcess returns nil for a process that was killed before it could begin its file.
func readProcess(file io.ReaderAt, loops int) (*process, error) {
	read := func(offset int, into any) error {
		return binary.Read(io.NewSectionReader(file, int64(offset), int64(binary.Size(into))), binary.NativeEndian, into)
	}
	p := &process{loops: make([]findings, loops)}
	if err := read(0, &p.header); errors.Is(err, io.EOF) || err == nil && p.Version == 0 {
		return nil, nil
	} else if err != nil || p.Version != resultsVersion {
		return nil, errDamaged
	}
	sitesAt := binary.Size(totals{})
	dependencesAt := sitesAt + maxSites*siteSize
	size := dependencesAt + maxDependences*binary.Size(dependence{})
	for i := range p.loops {
		found, start := &p.loops[i], headerSize+i*size
		if read(start, &found.totals) != nil || found.SiteCount > maxSites || found.DependenceCount > maxDependences {
			return nil, errDamaged
		}
		found.sites, found.dependences = make([]site, found.SiteCount), make([]dependence, found.DependenceCount)
		if read(start+sitesAt, found.sites) != nil || read(start+dependencesAt, found.dependences) != nil {
			return nil, errDamaged
		}
		for _, d := range found.dependences {
			if int(d.Kind) >= len(kinds) || uint64(max(d.Source, d.Sink)) >= found.SiteCount {
				return nil, errDamaged
			}
		}
	}
	return p, nil
}

// address names code by its module. One that lies in none is zero.
func (p *process) address(pc uint64) llvm.Address {
	for i := range min(p.ModuleCount, maxModules) {
		if m := &p.Modules[i]; m.Begin <= pc && pc < m.End {
			path, _, _ := strings.Cut(string(m.Path[:]), "\x00")
			return llvm.Address{Module: path, Offset: pc - m.Bias}
		}
	}
	return llvm.Address{}
}

// callAt names the call that returns to pc.
func (p *process) callAt(pc uint64) llvm.Address { return p.address(pc - 1) }

// chain returns the calls that led to a site, innermost first. A zero stands for some that were not kept.
func (s site) chain() []uint64 {
	chain := []uint64{s.PC}
	for _, pc := range s.Callers {
		if pc != 0 {
			chain = append(chain, pc)
		}
	}
	if s.Callers[len(s.Callers)-1] != 0 || s.Flags&viaUnknown != 0 {
		chain = append(chain, 0)
	}
	if s.Via != 0 {
		chain = append(chain, s.Via)
	}
	return chain
}
