package routetest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// answer is a tool's result as a client sees it, so that no type of the server's can hide a wrong name.
type answer struct {
	t     *testing.T
	text  string
	value any
}

// want checks the fields that a JSON pattern names. In a pattern, "-" is an absent
// field, "*" any present one, "+" a positive number, and "~re" a regular expression.
func (a answer) want(pattern string, args ...any) answer {
	a.t.Helper()
	var wanted any
	if err := json.Unmarshal(fmt.Appendf(nil, pattern, args...), &wanted); err != nil {
		a.t.Fatalf("bad pattern: %v", err)
	}
	if faults := mismatches("", wanted, a.value, true); len(faults) > 0 {
		a.t.Errorf("%s\nin %s", strings.Join(faults, "\n"), a.text)
	}
	return a
}

func mismatches(path string, want, got any, present bool) (faults []string) {
	fits := present && reflect.DeepEqual(want, got)
	switch want := want.(type) {
	case map[string]any:
		var fields map[string]any
		if fields, fits = got.(map[string]any); fits {
			for name, inner := range want {
				value, ok := fields[name]
				faults = append(faults, mismatches(path+"."+name, inner, value, ok)...)
			}
		}
	case []any:
		items, isList := got.([]any)
		if fits = isList && len(items) == len(want); fits {
			for i := range want {
				faults = append(faults, mismatches(fmt.Sprint(path, ".", i), want[i], items[i], true)...)
			}
		}
	case string:
		number, _ := got.(float64)
		expression, isExpression := strings.CutPrefix(want, "~")
		fits = fits || want == "-" && !present || want == "*" && present || want == "+" && number > 0 ||
			isExpression && present && regexp.MustCompile(expression).MatchString(fmt.Sprint(got))
	}
	if !fits {
		faults = append(faults, fmt.Sprintf("%s is %v (present: %v), want %v", path, got, present, want))
	}
	return faults
}

// at follows field names and list indexes. It gives nil where there is nothing.
func (a answer) at(path ...string) any {
	value := a.value
	for _, step := range path {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		} else {
			value = fields[step]
		}
	}
	return value
}

// list returns the items of a list as answers of their own.
func (a answer) list(path ...string) (answers []answer) {
	items, _ := a.at(path...).([]any)
	for _, item := range items {
		answers = append(answers, answer{a.t, a.text, item})
	}
	return answers
}

func (a answer) number(path ...string) float64 {
	number, _ := a.at(path...).(float64)
	return number
}

// refused checks an error by expressions for its message and its next step.
func (a answer) refused(message, nextStep string) {
	a.t.Helper()
	a.want(`{"status": "error", "message": %q, "next_step": %q}`, "~"+message, "~"+nextStep)
}

const timeOfDay = `"~^\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d$"`
