package loops

import "fmt"

// Each iteration sets a value before it uses it, and nothing needs it afterwards: private(t).
//
//	t = a[i] * 2; b[i] = t * t;
func init() { onVariable(usualCase, temporary) }

func temporary(v *shared) bool {
	if !v.isValue() || v.exposed != nil || keepsLastValue(v) {
		return false
	}
	if v.write.Root.ThreadLocal {
		return true
	}
	var fixes []Fix
	if v.copyLosesNothing() {
		kind, t := "firstprivate", v.listed.Type // its other parts keep their values
		if scalar := v.whole() && isScalar(t); scalar || t.IsArray() && v.selfContained() {
			kind = "private"
		}
		fixes = append(fixes, v.dropped(byClause(kind, "", v.listed.Name)))
	}
	text := fmt.Sprintf("Each iteration sets %s before it uses it, but threads would share it.", v.cite(v.write))
	return v.found(Temporary, v.write, v.certainty, text, v.ownCopyRemedy("Use a local variable, declared inside the loop."), fixes...)
}
