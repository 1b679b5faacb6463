package register

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const whitespace = " \t\r\n"

// jsonc is JSON that may have comments and trailing commas. hujson finds the
// offsets; its own editing does not indent what it adds.
type jsonc struct{}

// parseJSONC returns the root object, first adding one to a text that is blank or all comments.
func parseJSONC(text string) (string, hujson.Value, error) {
	newline := newlineOf(text)
	// A line comment needs its end, even on the last line.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		filled := endLine(text, newline) + "{}" + newline
		empty, emptyErr := hujson.Parse([]byte(filled))
		if emptyErr != nil || empty.StartOffset < len(text) {
			return "", root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
		}
		text, root = filled, empty
	}
	if _, ok := root.Value.(*hujson.Object); !ok {
		return "", root, errors.New("it is not a JSON object")
	}
	return text, root, nil
}

func (jsonc) decode(text string) (map[string]any, error) {
	_, root, err := parseJSONC(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	var data map[string]any
	return data, decoder.Decode(&data)
}

// memberIndex finds key in object. Of duplicates the last counts, as in JavaScript.
func memberIndex(object *hujson.Object, key string) int {
	for i, member := range slices.Backward(object.Members) {
		if name, ok := member.Name.Value.(hujson.Literal); ok && name.String() == key {
			return i
		}
	}
	return -1
}

func (j jsonc) set(text string, path []string, value any) (string, error) {
	text, at, err := parseJSONC(text)
	if err != nil {
		return "", err
	}
	root := text[at.StartOffset:at.EndOffset]
	oneLine := root != "{}" && !strings.Contains(root, "\n")
	for depth, key := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			if text[at.StartOffset:at.EndOffset] != "null" {
				return "", fmt.Errorf("%s is not an object", strings.Join(path[:depth], "."))
			}
			return j.set(text[:at.StartOffset]+"{}"+text[at.EndOffset:], path, value)
		}
		i := memberIndex(object, key)
		if i < 0 {
			return j.set(appendMember(text, at, object, quote(key)+": null", oneLine), path, value)
		}
		at = object.Members[i].Value
	}
	return text[:at.StartOffset] + literal(value) + text[at.EndOffset:], nil
}

var firstIndent = regexp.MustCompile(`(?m)^([ \t]+)"`)

// appendMember puts member last in object, after any comments, and indents it like its neighbours.
func appendMember(text string, at hujson.Value, object *hujson.Object, member string, oneLine bool) string {
	closing := at.EndOffset - 1
	end := len(strings.TrimRight(text[:closing], whitespace))
	before, gap := text[:end], text[end:closing]
	outer := indentAt(text, at.StartOffset)
	indent := outer + "  "
	if match := firstIndent.FindStringSubmatch(text); match != nil {
		indent = outer + match[1]
	}
	if n := len(object.Members); n > 0 {
		last := object.Members[n-1]
		if last.Value.AfterExtra != nil { // hujson's mark for a trailing comma
			member += ","
		} else {
			before = text[:last.Value.EndOffset] + "," + text[last.Value.EndOffset:end]
		}
		if lineStart(text, last.Name.StartOffset) > at.StartOffset {
			indent = indentAt(text, last.Name.StartOffset)
		} else if !strings.Contains(gap, "\n") {
			return before + " " + member + text[end:]
		}
	} else if oneLine {
		return before + member + text[end:]
	} else if !strings.Contains(gap, "\n") {
		gap = newlineOf(text) + outer
	}
	return before + newlineOf(text) + indent + member + gap + text[closing:]
}

func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (j jsonc) remove(text string, path []string) (string, error) {
	_, at, err := parseJSONC(text)
	if err != nil {
		return "", err
	}
	for depth, key := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			break
		}
		i := memberIndex(object, key)
		if i < 0 {
			break
		}
		if depth == len(path)-1 {
			return j.remove(cutMember(text, at, object, i), path) // again, for a duplicate
		}
		at = object.Members[i].Value
	}
	return text, nil
}

// cutMember takes out a member and one comma. Comments around it stay.
func cutMember(text string, at hujson.Value, object *hujson.Object, i int) string {
	member := object.Members[i]
	before, after := text[:member.Name.StartOffset], text[member.Value.EndOffset:]
	if gap := len(member.Value.AfterExtra); i < len(object.Members)-1 || member.Value.AfterExtra != nil {
		after = after[:gap] + after[gap+1:]
	} else if i > 0 {
		previous := object.Members[i-1].Value
		comma := previous.EndOffset + len(previous.AfterExtra)
		before = before[:comma] + before[comma+1:]
	}
	trimmed := strings.TrimRight(before, whitespace)
	rest := strings.TrimLeft(after, whitespace)
	switch {
	case len(trimmed) == at.StartOffset+1 && strings.HasPrefix(rest, "}"):
		return trimmed + rest
	case !strings.Contains(before[len(trimmed):], "\n") || strings.Contains(after[:len(after)-len(rest)], "\n"):
		return trimmed + after
	default: // joining the lines could put what follows into a line comment
		return before + rest
	}
}

// literal spells a string, an int or a []string. JSON and TOML agree on these.
func literal(value any) string {
	switch value := value.(type) {
	case string:
		return quote(value)
	case []string:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = quote(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(value)
	}
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
