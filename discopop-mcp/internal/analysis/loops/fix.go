package loops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// ParallelFor is the directive without clauses.
const ParallelFor = "#pragma omp parallel for"

// A Clause is one variable in one of OpenMP's clauses.
type Clause struct {
	Kind     string // such as private, reduction or if
	Modifier string // a reduction's operator
	Item     string
}

// Name returns the variable, without a section or step.
func (c Clause) Name() string { return c.Item[:strings.IndexAny(c.Item+":", "[:")] }

// ClauseText writes clauses, each after a space, with the variables of one kind together.
func ClauseText(clauses []Clause) string {
	clauses = filter(distinct(clauses), func(c Clause) bool {
		return c.Kind != "private" || !slices.Contains(clauses, Clause{"firstprivate", "", c.Item})
	})
	rank := func(c Clause) int {
		return slices.Index([]string{"private", "firstprivate", "lastprivate", "linear", "reduction", "if"}, c.Kind)
	}
	slices.SortStableFunc(clauses, func(a, b Clause) int { return cmp.Compare(rank(a), rank(b)) })
	var text strings.Builder
	for len(clauses) > 0 {
		first, items := clauses[0], []string{}
		clauses = filter(clauses, func(c Clause) bool {
			joins := c == first || c.Kind == first.Kind && c.Modifier == first.Modifier && c.Kind != "linear" // a step applies to the whole list
			if joins {
				items = append(items, c.Item)
			}
			return !joins
		})
		separator := cmp.Or(map[string]string{"if": " && "}[first.Kind], ", ")
		if first.Kind == "if" && len(items) == 1 && strings.HasPrefix(items[0], "(") {
			items[0] = items[0][1 : len(items[0])-1]
		}
		fmt.Fprintf(&text, " %s(%s%s)", first.Kind, strings.TrimPrefix(first.Modifier+":", ":"), strings.Join(items, separator))
	}
	return text.String()
}

// A Fix solves one finding, with clauses, edits of the source, or both.
type Fix struct {
	Clauses []Clause
	// Before and After are statements around the loop.
	Before, After []string
	Edits         []edit.Edit
	// Requires are conditions to test before the loop, which must run as it was unless they hold.
	Requires []string
	// Assumptions and Costs are as in [edit.Suggestion].
	Assumptions, Costs []string

	remedy string // if clauses and statements do not tell it
}

// OnlyClauses reports whether the fix leaves the code as it is.
func (f Fix) OnlyClauses() bool { return len(f.Before)+len(f.After)+len(f.Edits)+len(f.Requires) == 0 }

func byClause(kind, modifier, item string) Fix { return Fix{Clauses: []Clause{{kind, modifier, item}}} }

// Join returns the fix that does all that the given ones do.
func Join(fixes ...Fix) (all Fix) {
	for _, f := range fixes {
		all.Clauses, all.Edits, all.Requires = append(all.Clauses, f.Clauses...), append(all.Edits, f.Edits...), distinct(append(all.Requires, f.Requires...))
		// The fields of one object share a declaration. What a fix begins before the loop, it ends around the later ones.
		all.Before, all.After = slices.Compact(append(all.Before, f.Before...)), slices.Concat(f.After, all.After)
		all.Assumptions, all.Costs = distinct(append(all.Assumptions, f.Assumptions...)), append(all.Costs, f.Costs...)
	}
	return all
}

// describe turns alternative fixes into a remedy.
func describe(fixes ...Fix) string {
	var ways []string
	for _, f := range fixes {
		text := "add `" + strings.TrimSpace(ClauseText(f.Clauses)) + "`"
		switch {
		case len(f.Before) > 0 && len(f.Edits) == 0:
			text = "put `" + f.Before[0] + "` before the loop, and " + text
		case len(f.Before) > 0:
			text = "declare `" + sanitize.Line(f.Before[0]) + "` before the loop, use it in the body, and " + text
		}
		if len(f.Requires) > 0 {
			text += " if `" + strings.Join(f.Requires, " && ") + "`"
		}
		if len(f.After) > 0 {
			text += ", with `" + sanitize.Line(f.After[0]) + "` after the loop"
		}
		ways = append(ways, cmp.Or(f.remedy, text))
	}
	if len(ways) == 0 {
		return ""
	}
	text := strings.Join(ways, "; or ")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// only returns the fix as the one alternative, if it is possible.
func only(possible bool, f Fix) []Fix {
	if !possible {
		return nil
	}
	return []Fix{f}
}
