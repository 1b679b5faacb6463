package register

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// entryDepth is the length of an entry's path: the section, then the server.
const entryDepth = 2

// tomlFormat edits TOML statement by statement, since encoders drop comments.
type tomlFormat struct{}

// statement is a [header] or a key = value.
type statement struct {
	table      []string // the header's key, or that of the header above
	path       []string // in full
	header     bool
	start, end int // the key's first byte, and the value's or the key's last
	value      int // the value's first byte
}

func (tomlFormat) decode(text string) (map[string]any, error) {
	var data map[string]any
	err := toml.Unmarshal([]byte(text), &data)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return data, err
}

func statements(text string) ([]statement, error) {
	var (
		all    []statement
		table  []string
		parser unstable.Parser
	)
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{header: node.Kind != unstable.KeyValue}
		var key []string
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			if key == nil {
				s.start = int(part.Raw.Offset)
			}
			key, s.end = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		if s.header {
			table, s.path = key, key
		} else {
			s.path = slices.Concat(table, key)
			s.value = len(text) - len(strings.TrimLeft(text[s.end:], " \t="))
			s.end = int(node.Raw.Offset + node.Raw.Length)
		}
		s.table = table
		all = append(all, s)
	}
	return all, parser.Error()
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func (t tomlFormat) set(text string, path []string, value any) (string, error) {
	all, err := statements(text)
	if err != nil {
		return "", err
	}
	// The new line goes after the last statement of the innermost table that can hold it.
	var neighbour *statement
	for _, s := range all {
		switch {
		case !s.header && slices.Equal(s.path, path):
			return text[:s.value] + literal(value) + text[s.end:], nil
		case !s.header && hasPrefix(path, s.path):
			return t.editInline(text, s, path, func(table map[string]any, key string) { table[key] = value })
		case hasPrefix(path, s.table) && hasPrefix(s.path, path[:entryDepth]) && (neighbour == nil || len(s.table) >= len(neighbour.table)):
			neighbour = &s
		}
	}
	newline := newlineOf(text)
	if neighbour == nil {
		if text = endLine(text, newline); text != "" {
			text += newline
		}
		return t.set(text+"["+dotted(path[:entryDepth])+"]"+newline, path, value)
	}
	end := lineEnd(text, neighbour.end)
	line := indentAt(text, neighbour.start) + dotted(path[len(neighbour.table):]) + " = " + literal(value) + newline
	return endLine(text[:end], newline) + line + text[end:], nil
}

func (t tomlFormat) remove(text string, path []string) (string, error) {
	all, err := statements(text)
	if err != nil {
		return "", err
	}
	for _, s := range slices.Backward(all) {
		if hasPrefix(s.path, path) {
			before, after := text[:lineStart(text, s.start)], text[lineEnd(text, s.end):]
			// A table takes the blank line that set it off.
			if newline := newlineOf(text); s.header && strings.HasSuffix(before, newline+newline) && (after == "" || strings.HasPrefix(after, newline)) {
				before = strings.TrimSuffix(before, newline)
			}
			text = before + after
		} else if !s.header && hasPrefix(path, s.path) {
			return t.editInline(text, s, path, func(table map[string]any, key string) { delete(table, key) })
		}
	}
	return text, nil
}

// editInline rewrites the { inline table } of s, in which path lies.
func (t tomlFormat) editInline(text string, s statement, path []string, edit func(table map[string]any, key string)) (string, error) {
	const name = "table"
	wrapper, err := t.decode(name + " = " + text[s.value:s.end])
	if err != nil {
		return "", err
	}
	table := wrapper
	for _, key := range slices.Concat([]string{name}, path[len(s.path):len(path)-1]) {
		if table[key] == nil {
			table[key] = map[string]any{}
		}
		var ok bool
		if table, ok = table[key].(map[string]any); !ok {
			return "", fmt.Errorf("%s does not hold a table", dotted(s.path))
		}
	}
	edit(table, path[len(path)-1])
	var encoded strings.Builder
	if err := toml.NewEncoder(&encoded).SetTablesInline(true).Encode(wrapper); err != nil {
		return "", fmt.Errorf("encode %s: %w", dotted(s.path), err)
	}
	return text[:s.value] + strings.TrimSpace(strings.TrimPrefix(encoded.String(), name+" =")) + text[s.end:], nil
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func dotted(path []string) string {
	parts := slices.Clone(path)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}
