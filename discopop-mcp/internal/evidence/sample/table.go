package sample

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/llvm"
)

// The layout of runtime/table.h.
const (
	version     = 1
	modulesAt   = 64 + 1024*64
	moduleCount = 256
	pathBytes   = 1024
	nodesAt     = modulesAt + moduleCount*pathBytes + 4<<16
	nodeBytes   = 48
	maxFrames   = 256
	rootModule  = 0xffff
)

// The problems that the runtime reports.
const (
	tableFull = 1 << iota
	signalTaken
	noWatcher
)

type header struct {
	Version, Problems, LastNode, LastModule uint32
	CPUTime, Queued                         time.Duration
}

type node struct {
	Key                    uint64
	Parent, NextInBucket   uint32
	Running, Blocked, Idle time.Duration
	Samples                int64
}

// A table is the file that the processes on one host wrote.
type table struct {
	header
	modules [moduleCount]string
	nodes   []node
}

func parseTable(content []byte) (*table, error) {
	t := &table{}
	if len(content) < nodesAt+nodeBytes {
		return nil, errors.New("it is cut short")
	}
	if _, err := binary.Decode(content, binary.LittleEndian, &t.header); err != nil {
		return nil, err
	}
	if t.Version > version {
		return nil, fmt.Errorf("its version is %d, not %d", t.Version, version)
	}
	for i := range t.modules {
		path, _, _ := bytes.Cut(content[modulesAt+i*pathBytes:][:pathBytes], []byte{0})
		t.modules[i] = string(path)
	}
	t.nodes = make([]node, min(int(t.LastNode)+1, (len(content)-nodesAt)/nodeBytes))
	_, err := binary.Decode(content[nodesAt:], binary.LittleEndian, t.nodes)
	return t, err
}

func (t *table) address(key uint64) llvm.Address {
	if module := key >> 48; module < moduleCount {
		return llvm.Address{Module: t.modules[module], Offset: key << 16 >> 16}
	}
	return llvm.Address{}
}

// stack returns the addresses from a node outwards, and the tag of the thread.
func (t *table) stack(n uint32) (addresses []llvm.Address, tag uint32) {
	for n != 0 && len(addresses) <= maxFrames {
		at := t.nodes[n]
		if at.Key>>48 == rootModule {
			return addresses, uint32(at.Key)
		}
		addresses = append(addresses, t.address(at.Key))
		if at.Parent >= n { // A parent is older than its child, unless the program wrote over the table.
			break
		}
		n = at.Parent
	}
	return addresses, 0
}
