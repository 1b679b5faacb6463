package notes

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
)

// Throughput is llvm-mca's estimate for one region of code, repeated as if it were a loop.
type Throughput struct {
	Region             string  `json:"region,omitempty"`
	Instructions       int     `json:"instructions"`
	CyclesPerIteration float64 `json:"cycles_per_iteration"`
	// BusiestResource is busy for BusiestResourceCycles in each iteration. If that
	// is well below CyclesPerIteration, latency or dispatch is the limit instead.
	BusiestResource       string  `json:"busiest_resource,omitempty"`
	BusiestResourceCycles float64 `json:"busiest_resource_cycles,omitempty"`
}

// Throughputs reads the summary and the resource pressure of each region in llvm-mca's text report.
func Throughputs(output []backend.Message) []Throughput {
	var all []Throughput
	var region string
	var resources []string
	var iterations float64
	for i, message := range output {
		text := strings.TrimSpace(message.Text)
		key, value, _ := strings.Cut(text, ":")
		if _, name, ok := strings.Cut(text, "] Code Region"); ok {
			region = strings.TrimPrefix(name, " - ")
		} else if key == "Iterations" && number(value) >= 1 {
			all, resources, iterations = append(all, Throughput{Region: region}), nil, number(value)
		}
		if len(all) == 0 {
			continue
		}
		current := &all[len(all)-1]
		switch fields := strings.Fields(text); {
		case key == "Instructions":
			current.Instructions = int(number(value) / iterations)
		case key == "Total Cycles":
			current.CyclesPerIteration = math.Round(100*number(value)/iterations) / 100
		case len(fields) == 3 && fields[0][0] == '[' && fields[1] == "-":
			resources = append(resources, fields[2])
		case key == "Resource pressure per iteration" && i+2 < len(output):
			for column, cell := range strings.Fields(output[i+2].Text) {
				if cycles := number(cell); cycles > current.BusiestResourceCycles && column < len(resources) {
					current.BusiestResource, current.BusiestResourceCycles = resources[column], cycles
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(t Throughput) bool { return t.CyclesPerIteration == 0 })
}

// number reads 0 for a table's "-", and for anything else that JSON could not carry.
func number(text string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 32)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return math.Round(value*100) / 100
}
