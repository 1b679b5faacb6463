package mcptest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// CheckRelease fails for each thing that a released program offered and that is gone or
// now demands more. Additions pass. dir holds the release's `reference --json` as
// schemas.jsonl, and as help.txt its --help followed by that of each command.
func CheckRelease(dir string, program func(args ...string) *exec.Cmd) error {
	schemas, schemasErr := os.ReadFile(filepath.Join(dir, "schemas.jsonl"))
	help, helpErr := os.ReadFile(filepath.Join(dir, "help.txt"))
	now, runErr := program("reference", "--json").Output()
	if err := errors.Join(schemasErr, helpErr, runErr); err != nil {
		return err
	}
	broken, err := brokenSchemas(schemas, now)
	for _, page := range strings.Split(string(help), "NAME:\n")[1:] {
		name, _, _ := strings.Cut(page, " - ")
		now, _ := program(append(strings.Fields(name)[1:], "--help")...).Output() // a lost command has no help
		for _, change := range brokenHelp(page, string(now)) {
			broken = append(broken, strings.TrimSpace(name)+": "+change)
		}
	}
	if len(broken) > 0 {
		return fmt.Errorf("programs written for the release would break:\n%s", strings.Join(broken, "\n"))
	}
	return err
}

var (
	// A flag's names lead its line, and its variable ends it.
	helpNames = regexp.MustCompile(`(?m)^ +(--[\w-]+)(?: [A-Z]+)?(?:, (-\w))?|\[(\$\w+)\]$`)
	helpUsage = regexp.MustCompile(`USAGE:\n(.*)`)
	optional  = regexp.MustCompile(`\[.*?\]+`)
)

func brokenHelp(released, now string) (broken []string) {
	names := func(page string) (all []string) {
		for _, match := range helpNames.FindAllStringSubmatch(page, -1) {
			all = append(all, match[1:]...)
		}
		return all
	}
	required := func(page string) int {
		return len(strings.Fields(optional.ReplaceAllString(helpUsage.FindString(page), "")))
	}
	offered := names(now)
	for _, name := range names(released) {
		if name != "" && !slices.Contains(offered, name) {
			broken = append(broken, name+" is gone")
		}
	}
	if required(now) > required(released) {
		broken = append(broken, "it needs more arguments")
	}
	return broken
}

type schema struct {
	Type, Pattern                            string
	AnyOf                                    []*schema
	Enum, Required                           []string
	Default                                  json.RawMessage
	Minimum, Maximum                         *float64
	MinLength, MaxLength, MinItems, MaxItems *float64
	Items                                    *schema
	Properties                               map[string]*schema
}

// readSchemas gives an object with the properties "TOOL input" and "TOOL output".
func readSchemas(lines []byte) (*schema, error) {
	all := &schema{Properties: map[string]*schema{}}
	for line := range bytes.Lines(lines) {
		var entry struct {
			Tool, Prompt  string
			Input, Output *schema
		}
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, err
		}
		name := cmp.Or(entry.Tool, "prompt "+entry.Prompt)
		all.Properties[name+" input"], all.Properties[name+" output"] = entry.Input, entry.Output
	}
	if len(all.Properties) == 0 {
		return nil, errors.New("there are no schemas")
	}
	return all, nil
}

func brokenSchemas(released, now []byte) ([]string, error) {
	before, beforeErr := readSchemas(released)
	after, afterErr := readSchemas(now)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	return before.brokenBy(after, ""), nil
}

func (s *schema) brokenBy(now *schema, path string) (broken []string) {
	switch {
	case s == nil:
		return nil
	case now == nil:
		return []string{path + " is gone"}
	case len(s.AnyOf) > 0 && len(now.AnyOf) > 0:
		return s.AnyOf[0].brokenBy(now.AnyOf[0], path)
	case len(s.AnyOf) > 0: // It is no longer null at times.
		return s.AnyOf[0].brokenBy(now, path)
	}
	note := func(applies bool, change string) {
		if applies {
			broken = append(broken, path+" "+change)
		}
	}
	raised := func(before, after *float64) bool { return after != nil && (before == nil || *after > *before) }
	lowered := func(before, after *float64) bool { return after != nil && (before == nil || *after < *before) }
	note(s.Type != "" && s.Type != now.Type, "is no longer of type "+s.Type)
	note(s.Default != nil && !bytes.Equal(s.Default, now.Default), "no longer has the default "+string(s.Default))
	note(now.Pattern != "" && now.Pattern != s.Pattern, "has another pattern")
	note(raised(s.Minimum, now.Minimum) || raised(s.MinLength, now.MinLength) || raised(s.MinItems, now.MinItems), "has a higher lower bound")
	note(lowered(s.Maximum, now.Maximum) || lowered(s.MaxLength, now.MaxLength) || lowered(s.MaxItems, now.MaxItems), "has a lower upper bound")
	note(s.Enum == nil && now.Enum != nil, "takes fewer values")
	for _, value := range s.Enum {
		note(now.Enum != nil && !slices.Contains(now.Enum, value), "no longer takes "+value)
	}
	for _, name := range now.Required {
		note(!slices.Contains(s.Required, name), "newly requires "+name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		broken = append(broken, s.Properties[name].brokenBy(now.Properties[name], strings.TrimPrefix(path+"."+name, "."))...)
	}
	return append(broken, s.Items.brokenBy(now.Items, path+"[]")...)
}
