package loops

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/access"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
)

// where names a site, with the call that leads to it.
func (l *Loop) where(s access.Site) string {
	text := fmt.Sprintf("line %d", s.Line())
	if s.Func.File != l.file {
		text += " of " + filepath.Base(s.Func.File.Path)
	}
	if s.Via != nil {
		text += fmt.Sprintf(" (in %s, through the call on line %d)", s.Func.Name, l.file.Line(s.Via.Begin))
	}
	return text
}

// cite quotes an access as the loop's author would know it, with its line.
func (l *Loop) cite(a *access.Access) string {
	text, name := a.Func.File.Source(a.Node), a.Name()
	switch libraryCall := a.Library != "" && a.Node.IsCall() && a.Node.Callee().Name != "operator[]"; {
	case libraryCall || !edit.Isolated(a.Node):
		text = edit.Quote(name)
	case a.Loose() || strings.Contains(text, lastWord(name)):
		text = edit.Quote(text)
	default:
		text = edit.Quote(name) + " (there " + edit.Quote(text) + ")"
	}
	return text + " on " + l.where(a.Site)
}

// quote gives the whole assignment of an access.
func quote(a *access.Access) string { return edit.Quote(a.Func.File.Source(a.Text())) }

func lastWord(name string) string {
	name = strings.TrimRight(name, "[]")
	return name[strings.LastIndexAny(name, ".>*")+1:]
}

const maxEnumerated = 6

func enumerate(items []string) string {
	if items = distinct(items); len(items) > maxEnumerated {
		items = append(items[:maxEnumerated], "more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func either(items []string) string { return strings.Replace(enumerate(items), " and ", " or ", 1) }
