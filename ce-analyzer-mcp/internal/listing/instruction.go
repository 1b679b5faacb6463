package listing

import (
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

type instruction struct{ mnemonic, operands string }

// parseInstruction reports false for a label, directive, comment or assignment.
func parseInstruction(text string) (instruction, bool) {
	rest := strings.TrimLeft(text, " \t")
	if len(rest) == len(text) || rest == "" || !isLetter(rest[0]) && rest[0] != '{' {
		return instruction{}, false
	}
	for {
		mnemonic, operands := rest, ""
		if end := strings.IndexAny(rest, " \t"); end >= 0 {
			mnemonic, operands = rest[:end], strings.TrimLeft(rest[end:], " \t")
		}
		switch mnemonic {
		case "DB", "DW", "DD", "DQ":
			return instruction{}, false
		case "lock", "rep", "repe", "repz", "repne", "repnz", "notrack", "bnd", "data16", "{vex}", "{evex}":
			if operands != "" {
				rest = operands
				continue
			}
		}
		for _, comment := range []string{"# ", "//", ";"} {
			operands, _, _ = strings.Cut(operands, comment)
		}
		isDefinition := strings.HasPrefix(operands, "=") || strings.HasSuffix(mnemonic, ":")
		return instruction{mnemonic, strings.TrimSpace(operands)}, !isDefinition
	}
}

// flow is what an instruction does to control.
type flow int

const (
	falls flow = iota
	calls
	branches // It may also fall through.
	jumps
	returns
)

// flow covers x86, Arm, RISC-V, PowerPC and MIPS, whose mnemonics hardly clash.
func (in instruction) flow() flow {
	m := strings.TrimSuffix(strings.TrimSuffix(in.mnemonic, ".w"), ".n")
	switch m {
	case "call", "callq", "calll", "bl", "blx", "jal", "jalr", "bctrl":
		return calls
	case "blr", "bx": // On PowerPC blr returns; on AArch64 it calls a register.
		if in.operands == "" || in.operands == "lr" {
			return returns
		}
		return calls
	case "ret", "retq", "retl", "retaa", "ud2":
		return returns
	case "jmp", "jmpq", "jmpl", "b", "br", "j", "jr", "tail", "bctr":
		return jumps
	case "loop", "loope", "loopne", "cbz", "cbnz", "tbz", "tbnz", "bdnz", "bdz":
		return branches
	}
	if strings.HasPrefix(m, "j") || strings.HasPrefix(m, "b.") {
		return branches
	}
	if condition, ok := strings.CutPrefix(m, "b"); ok {
		switch strings.TrimRight(condition, "zu+-") {
		case "eq", "ne", "lt", "le", "gt", "ge", "cs", "cc", "hs", "lo", "hi", "ls", "mi", "pl", "vs", "vc":
			return branches
		}
	}
	return falls
}

// target is the last operand, which names where a branch leads.
func (in instruction) target() string { return in.operands[strings.LastIndexAny(in.operands, " ,")+1:] }

// isTailCall reports whether a jump leaves for another function, by name.
func (in instruction) isTailCall() bool {
	target := in.target()
	indirect := in.mnemonic == "br" || in.mnemonic == "jr" || strings.HasPrefix(in.operands, "*") || strings.Contains(in.operands, "word ptr") ||
		strings.Contains(in.operands, "WORD PTR") || len(target) <= 3 && (strings.HasPrefix(target, "r") || strings.HasPrefix(target, "e"))
	return !indirect && !isLocal(target)
}

// vectorBits is the width of a packed operation: 0 for any other, and -1 where it is scalable.
func (in instruction) vectorBits() int {
	ops := in.operands
	switch {
	case strings.Contains(ops, "mm"):
		return in.x86VectorBits()
	case strings.Contains(ops, ".16b"), strings.Contains(ops, ".8h"), strings.Contains(ops, ".4s"), strings.Contains(ops, ".2d"),
		len(ops) > 2 && ops[0] == 'q' && isDigit(ops[1]):
		return 128
	case strings.Contains(ops, ".8b"), strings.Contains(ops, ".4h"), strings.Contains(ops, ".2s"):
		return 64
	}
	if first := strings.TrimLeft(ops, "{ "); len(first) > 3 && (first[0] == 'z' || first[0] == 'v') && isDigit(first[1]) && !strings.Contains(first[:min(len(first), 7)], "[") {
		return -1
	}
	return 0
}

// x86VectorBits leaves out what scalar code does in vector registers: scalar
// arithmetic, zeroing, and copying a register.
func (in instruction) x86VectorBits() int {
	bits := 0
	for _, word := range symbols(in.operands) {
		if len(word) > 3 && word[1:3] == "mm" && isDigit(word[3]) {
			bits = max(bits, 64<<(strings.IndexByte("xyz", word[0])+1))
		}
	}
	m := strings.TrimPrefix(in.mnemonic, "v")
	first, rest, _ := strings.Cut(in.operands, ",")
	hasSuffix := func(suffixes ...string) bool {
		for _, suffix := range suffixes {
			if strings.HasSuffix(m, suffix) {
				return true
			}
		}
		return false
	}
	switch {
	case strings.Contains(m, "xor") && strings.Trim(strings.ReplaceAll(rest, first, ""), ", ") == "":
		return 0
	case bits != 128, strings.HasPrefix(m, "p"), strings.HasPrefix(m, "broadcast"):
		return bits
	case hasSuffix("ss", "sd", "sh"), m == "movd", m == "movq", strings.Contains(m, "2si"), strings.Contains(m, "2usi"), strings.Contains(m, "si2s"):
		return 0
	case (m == "movaps" || m == "movapd") && !strings.ContainsAny(in.operands, "[("):
		return 0
	}
	return bits
}

// Counts describe code as it is written, not how often it runs.
type Counts struct {
	Instructions int `json:"instructions"`
	// Calls include tail calls, which Branches leave out.
	Calls    int `json:"calls"`
	Branches int `json:"branches"`
	Vector   int `json:"vector_instructions"`
	// VectorBits is the widest fixed width among the vector instructions.
	VectorBits int `json:"vector_width_bits,omitempty"`
}

// Count classifies the instructions among lines.
func Count(lines []backend.Line) Counts {
	var counts Counts
	for _, line := range lines {
		in, ok := parseInstruction(line.Text)
		if !ok {
			continue
		}
		counts.Instructions++
		switch f := in.flow(); {
		case f == calls, f == jumps && in.isTailCall():
			counts.Calls++
		case f == jumps, f == branches:
			counts.Branches++
		default:
			if bits := in.vectorBits(); bits != 0 {
				counts.Vector++
				counts.VectorBits = max(counts.VectorBits, bits)
			}
		}
	}
	return counts
}

// HasCode reports whether lines hold an instruction.
func HasCode(lines []backend.Line) bool {
	return slices.ContainsFunc(lines, func(line backend.Line) bool {
		_, ok := parseInstruction(line.Text)
		return ok
	})
}

// IsIR reports whether lines are LLVM IR, which clang writes in place of assembly under -flto and -emit-llvm.
func IsIR(lines []backend.Line) bool {
	return slices.ContainsFunc(lines, func(line backend.Line) bool { return strings.HasPrefix(line.Text, "define ") })
}
