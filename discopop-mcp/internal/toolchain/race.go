package toolchain

// RaceChecker is a clang with OpenMP, ThreadSanitizer and Archer, the OpenMP
// tool that tells ThreadSanitizer about OpenMP's synchronization.
type RaceChecker struct {
	LLVM
	Archer     string // the value for OMP_TOOL_LIBRARIES
	Symbolizer string // llvm-symbolizer, without which a report names no source line
}

// FindRaceChecker returns a complete race checker. It needs no DiscoPoP.
func FindRaceChecker() (RaceChecker, error) {
	llvm, err := firstLLVM(LLVM.lacksRaceChecker, "no clang with OpenMP, ThreadSanitizer and Archer was found")
	if err != nil {
		return RaceChecker{}, err
	}
	return RaceChecker{LLVM: llvm, Archer: llvm.archer(), Symbolizer: llvm.symbolizer()}, nil
}

func (l LLVM) archer() string { return l.library("libarcher.[sd]*") }

func (l LLVM) symbolizer() string { return l.file("bin/llvm-symbolizer", "bin/llvm-symbolizer-*") }

func (l LLVM) lacksRaceChecker() []need {
	needs := l.lacksOpenMP()
	if len(needs) == 0 && l.archer() == "" {
		needs = append(needs, needOpenMP)
	}
	if l.file("lib*/clang/*/lib/*/libclang_rt.tsan*") == "" {
		needs = append(needs, needSanitizers)
	}
	if l.symbolizer() == "" {
		needs = append(needs, needSymbolizer)
	}
	return needs
}
