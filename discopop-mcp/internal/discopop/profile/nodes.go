package profile

import (
	"bytes"
	"errors"
	"html"
	"io"
)

// NodeType says what a [Node] stands for.
type NodeType int

// The types of node.
const (
	UnitNode     NodeType = iota // a computational unit: part of a basic block
	FunctionNode                 // a function with a body in the project
	LoopNode
	StubNode // stands, by name, for the function that a unit calls
)

// Node is an element of Data.xml. Ids look like locations, but their second number is a counter.
type Node struct {
	ID   string
	Type NodeType
	Name string // a function's or stub's linker name
	// Start and End of a function can leave out its signature and closing brace. End is often unknown.
	Start, End Location

	// The rest is set for units only.
	PerformsFileIO bool
	Lines          []Location // of all its instructions
	Calls          []NodeCall // none into other translation units
}

// NodeCall is a call that a unit makes.
type NodeCall struct {
	Instruction uint32 // 0 if unknown
	Stub        string // the id of the node that names the callee
}

// ScanNodes hands each node of Data.xml to visit. A function comes before its loops and units.
func ScanNodes(dir string, visit func(Node)) error {
	_, err := load(dir, NodesFile, func(r io.Reader) (struct{}, error) { return struct{}{}, parseNodes(r, visit) })
	return err
}

// nodeParser reads Data.xml by lines: the file is several documents in a row,
// with one element on each line, and encoding/xml would take many times as long.
type nodeParser struct {
	node            Node
	inBlock, inNode bool
	blocks          int
	visit           func(Node)
}

func parseNodes(r io.Reader, visit func(Node)) error {
	p := nodeParser{visit: visit}
	switch err := eachLine(r, p.line); {
	case err != nil:
		return err
	case p.inBlock:
		return errors.New("the last block is incomplete")
	case p.blocks == 0:
		return errEmpty
	}
	return nil
}

func (p *nodeParser) line(line []byte) bool {
	tag, attributes, text, ok := splitElement(line)
	if !ok {
		return false
	}
	switch string(tag) {
	case "Nodes":
		ok, p.inBlock = !p.inBlock, true
		p.blocks++
	case "/Nodes":
		ok, p.inBlock = p.inBlock && !p.inNode, false
	case "Node":
		p.node, ok = parseNodeHead(attributes)
		ok, p.inNode = ok && p.inBlock && !p.inNode, true
	case "/Node":
		if ok, p.inNode = p.inNode, false; ok {
			p.visit(p.node)
		}
	default:
		ok = p.inNode && p.node.set(tag, attributes, text)
	}
	return ok
}

// splitElement takes apart "<tag attributes>text</tag>", or a lone tag.
func splitElement(line []byte) (tag, attributes, text []byte, ok bool) {
	line, opens := bytes.CutPrefix(bytes.TrimSpace(line), []byte("<"))
	head, rest, closes := bytes.Cut(line, []byte(">"))
	tag, attributes = field(head)
	if end := bytes.LastIndexByte(rest, '<'); end >= 0 {
		text = rest[:end]
	}
	return tag, attributes, text, opens && closes && line[len(line)-1] == '>'
}

// attribute returns the value of the named attribute, still escaped.
func attribute(attributes []byte, name string) []byte {
	for len(attributes) > 0 {
		key, rest, _ := bytes.Cut(attributes, []byte(`"`))
		var value []byte
		value, attributes, _ = bytes.Cut(rest, []byte(`"`))
		if string(bytes.Trim(key, " =")) == name {
			return value
		}
	}
	return nil
}

func parseNodeHead(attributes []byte) (Node, bool) {
	kind, kindOK := number(attribute(attributes, "type"))
	start, startOK := parseLocation(attribute(attributes, "startsAtLine"))
	end, endOK := parseLocation(attribute(attributes, "endsAtLine"))
	node := Node{
		ID: string(attribute(attributes, "id")), Type: NodeType(kind),
		Name: html.UnescapeString(string(attribute(attributes, "name"))), Start: start, End: end,
	}
	return node, kindOK && node.Type <= StubNode && startOK && endOK
}

// set records a child element. Those that no caller needs are passed over.
func (n *Node) set(tag, attributes, text []byte) (ok bool) {
	ok = true
	switch string(tag) {
	case "performsFileIO":
		n.PerformsFileIO = string(text) == "1"
	case "instructionLines":
		n.Lines, ok = parseLocations(text)
	case "nodeCalled":
		call := NodeCall{Stub: string(text)}
		call.Instruction, _ = number32(attribute(attributes, "callInstId"))
		n.Calls = append(n.Calls, call)
	}
	return ok
}

func parseLocations(text []byte) (known []Location, ok bool) {
	for part := range bytes.SplitSeq(text, []byte(",")) {
		at, ok := parseLocation(part)
		if !ok {
			return nil, false
		}
		if at.Known() {
			known = append(known, at)
		}
	}
	return known, true
}
