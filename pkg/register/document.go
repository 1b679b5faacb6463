package register

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
)

const (
	byteOrderMark = "\uFEFF"
	maxFileSize   = 256 << 20
)

// format edits the text of a configuration file, touching as few bytes as it can.
type format interface {
	decode(text string) (map[string]any, error)
	// set gives path a string, an int or a []string, and makes missing parents.
	set(text string, path []string, value any) (string, error)
	remove(text string, path []string) (string, error)
}

// document is a configuration file, seen from one entry in it.
type document struct {
	file     string
	exists   bool
	format   format
	entry    []string // the path of the entry
	original string   // as read, with any byte order mark
	text     string
	data     map[string]any // text, decoded
}

func load(file string, format format, entry []string) (*document, error) {
	doc := &document{file: file, format: format, entry: entry}
	switch info, err := os.Stat(file); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, fmt.Errorf("read the configuration: %w", err)
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", file, maxFileSize>>20)
	default:
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read the configuration: %w", err)
		}
		doc.exists, doc.original = true, string(content)
	}
	doc.text = strings.TrimPrefix(doc.original, byteOrderMark)
	if strings.ContainsRune(doc.text, 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text (UTF-16, perhaps) and was left alone; save it as UTF-8 and try again", file)
	}
	var err error
	if doc.data, err = format.decode(doc.text); err != nil {
		return nil, fmt.Errorf("%s does not parse and was left alone: %w; fix it and try again", file, err)
	}
	return doc, nil
}

// get returns the value at path within the entry. A null counts as absent.
func (d *document) get(path ...string) (value any, present bool) {
	value = d.data
	for _, key := range slices.Concat(d.entry, path) {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value, value != nil
}

// list returns the strings at key within the entry, where one string is a list of one.
func (d *document) list(key string) []string {
	value, _ := d.get(key)
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func (d *document) set(path []string, value any) error {
	if current, present := d.get(path...); present && fmt.Sprintf("%q", current) == fmt.Sprintf("%q", value) {
		return nil // and the user's layout of it stays
	}
	return d.accept(d.format.set(d.text, slices.Concat(d.entry, path), value))
}

func (d *document) remove() error { return d.accept(d.format.remove(d.text, d.entry)) }

// accept takes an edited text, provided that it parses and differs only within the entry.
func (d *document) accept(text string, err error) error {
	var data map[string]any
	if err == nil {
		data, err = d.format.decode(text)
	}
	if err == nil && !reflect.DeepEqual(without(data, d.entry), without(d.data, d.entry)) {
		err = errors.New("the edit would change other settings")
	}
	if err != nil {
		return fmt.Errorf("cannot edit %s in %s, which was left alone: %w", strings.Join(d.entry, "."), d.file, err)
	}
	d.text, d.data = text, data
	return nil
}

// without returns a copy of object that lacks path, and any parent that held nothing else.
func without(object map[string]any, path []string) map[string]any {
	rest := map[string]any{}
	for key, value := range object {
		if key != path[0] {
			rest[key] = value
		} else if child, ok := value.(map[string]any); ok && len(path) > 1 {
			if child = without(child, path[1:]); len(child) > 0 {
				rest[key] = child
			}
		} else if value != nil && len(path) > 1 {
			rest[key] = value
		}
	}
	return rest
}

// save replaces the file, keeping its mode and any link that leads to it.
func (d *document) save() (changed bool, err error) {
	content := d.text
	if strings.HasPrefix(d.original, byteOrderMark) {
		content = byteOrderMark + content
	}
	if content == d.original {
		return false, nil
	}
	target := d.file
	if _, err := os.Lstat(d.file); err == nil {
		if target, err = filepath.EvalSymlinks(d.file); err != nil {
			return false, fmt.Errorf("%s is a link that leads nowhere: %w", d.file, err)
		}
		if info, err := os.Stat(target); err == nil && info.Mode().Perm()&0o200 == 0 {
			return false, fmt.Errorf("%s is read-only and was left alone", d.file)
		}
		// A running client may have saved its own state meanwhile.
		if now, err := os.ReadFile(target); err != nil || string(now) != d.original {
			return false, fmt.Errorf("%s changed while it was being edited; try again", d.file)
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return false, fmt.Errorf("write %s: %w", d.file, err)
	}
	if err := atomic.WriteFile(target, strings.NewReader(content)); err != nil {
		return false, fmt.Errorf("write %s: %w", d.file, err)
	}
	return true, nil
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd returns the offset just after the line that holds offset.
func lineEnd(text string, offset int) int {
	if n := strings.IndexByte(text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(text)
}

// endLine makes sure that more lines can follow text.
func endLine(text, newline string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + newline
}
