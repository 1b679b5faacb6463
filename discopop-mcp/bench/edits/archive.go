package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// edit is one change to a program, with the outcome that it must get.
type edit struct {
	name string
	// fields are the "name: value" lines of the archive and then of the edit.
	fields map[string][]string
	// source, if set, is a directory that holds the program. Else files do.
	source string
	files  []txtar.File
	// replacements are applied in order.
	replacements []replacement
}

// replacement puts after in the place of before, which occurs once. Without before it is the whole file.
type replacement struct{ file, before, after string }

func (e edit) field(name string) string {
	if values := e.fields[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (e edit) isRight() bool { return e.field("want") == "valid" }

func (e edit) wants(outcome string) bool {
	if e.field("want") == "not valid" {
		return slices.Contains([]string{"invalid", "failed", "inconclusive"}, outcome)
	}
	return slices.Contains(strings.Split(e.field("want"), " or "), outcome)
}

var fieldLine = regexp.MustCompile(`(?m)^([a-z-]+): (.*)$`)

func readFields(text string) map[string][]string {
	fields := map[string][]string{}
	for _, match := range fieldLine.FindAllStringSubmatch(text, -1) {
		fields[match[1]] = append(fields[match[1]], match[2])
	}
	return fields
}

// load reads the archives of a directory. The package's comment has their format.
func load(dir string) (edits []edit, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, isArchive := strings.CutSuffix(entry.Name(), ".txtar")
		if !isArchive {
			continue
		}
		archive, err := txtar.ParseFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		program := edit{name: name, fields: readFields(string(archive.Comment))}
		if source := program.field("source"); source != "" {
			program.source = filepath.Join(dir, source)
		}
		var described []txtar.File
		for _, file := range archive.Files {
			if rel, whole := strings.CutPrefix(file.Name, "edited/"); whole {
				program.replacements = append(program.replacements, replacement{file: rel, after: string(file.Data)})
			} else if strings.HasPrefix(file.Name, "edit/") {
				described = append(described, file)
			} else {
				program.files = append(program.files, file)
			}
		}
		if len(described) == 0 {
			edits = append(edits, program)
		}
		for _, file := range described {
			e := program
			e.name, e.fields = name+strings.TrimPrefix(file.Name, "edit"), readFields(string(archive.Comment)+string(file.Data))
			e.replacements = readReplacements(string(file.Data))
			edits = append(edits, e)
		}
	}
	return edits, err
}

func readReplacements(text string) (found []replacement) {
	file, previous := "", byte(0)
	for line := range strings.Lines(text) {
		mark, rest := line[0], strings.TrimPrefix(line[1:], " ")
		if mark == '@' {
			file = strings.TrimSpace(rest)
		}
		if mark == '-' && previous != '-' || mark == '+' && previous == '@' {
			found = append(found, replacement{file: file})
		}
		switch previous = mark; mark {
		case '-':
			found[len(found)-1].before += rest
		case '+':
			found[len(found)-1].after += rest
		}
	}
	return found
}

// writeProgram puts the unedited program in dir.
func (e edit) writeProgram(dir string) error {
	if e.source != "" {
		return os.CopyFS(dir, os.DirFS(e.source))
	}
	for _, file := range e.files {
		if err := writeFile(filepath.Join(dir, file.Name), string(file.Data)); err != nil {
			return err
		}
	}
	return nil
}

func (r replacement) apply(dir string) error {
	path := filepath.Join(dir, r.file)
	if r.before == "" {
		return writeFile(path, r.after)
	}
	content, err := os.ReadFile(path)
	before := strings.TrimSuffix(r.before, "\n")
	if count := strings.Count(string(content), before); count != 1 {
		return cmp.Or(err, fmt.Errorf("%s holds %q %d times", r.file, before, count))
	}
	return writeFile(path, strings.Replace(string(content), before, strings.TrimSuffix(r.after, "\n"), 1))
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
