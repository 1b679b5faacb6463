package loops

import (
	"fmt"
	"strings"
)

// Every iteration raises a variable by the same constant: linear(k:2).
//
//	out[k++] = x[i]; out[k++] = y[i];
func init() { onVariable(specialCase, linear) }

func linear(v *shared) bool {
	if v.exposed == nil || !v.whole() || v.Header.Flaw != "" {
		return false
	}
	if t := v.listed.Type; v.listed.Field || !t.IsInteger() && !t.IsPointer() {
		return false
	}
	var step int64
	for _, w := range filter(v.members, isWrite) {
		if w.Step == 0 || w.Guard != nil || w.In != nil {
			return false
		}
		step += w.Step
	}
	item := strings.TrimSuffix(fmt.Sprintf("%s:%d", v.listed.Name, step), ":1")
	return step != 0 && v.found(Recurrence, v.write, v.certainty, needsPrevious(v, v.write), "", byClause("linear", "", item))
}
