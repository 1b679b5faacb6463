package mcptest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^):]*)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
	quoted    = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	flagName  = regexp.MustCompile(` (--[\w-]+)`)
	toolCall  = regexp.MustCompile(` call ([a-z_]+)(?: '(\{[^']*\})')?`)
	jsonKey   = regexp.MustCompile(`"(\w+)":`)
)

// pages reads the README and the Markdown files under docs.
func pages(root fs.FS) (map[string]string, error) {
	names, _ := fs.Glob(root, "docs/*.md") // The patterns are well formed.
	deeper, _ := fs.Glob(root, "docs/*/*.md")
	texts := map[string]string{}
	for _, name := range slices.Concat([]string{"README.md"}, names, deeper) {
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return nil, err
		}
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts, nil
}

// CheckLinks fails for each link in a repository's manual that leads to no file or heading of it.
func CheckLinks(root fs.FS) error {
	texts, err := pages(root)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(texts[name], ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			hasAnchor := anchor == "" || slices.ContainsFunc(heading.FindAllStringSubmatch(texts[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			})
			if _, missing := fs.Stat(root, target); missing != nil || !hasAnchor {
				err = errors.Join(err, fmt.Errorf("%s: the link to %s leads nowhere", name, match[1]))
			}
		}
	}
	return err
}

// CheckCommands fails for each use of the named program in the manual that has
// a command, a flag, a tool or a tool's argument which the program lacks.
func CheckCommands(root fs.FS, name string, program func(args ...string) *exec.Cmd) error {
	texts, readErr := pages(root)
	lines, runErr := program("reference", "--json").Output()
	tools, err := readSchemas(lines)
	if err := errors.Join(readErr, runErr, err); err != nil {
		return err
	}
	helps := map[string]string{}
	use := regexp.MustCompile("(?m)(?:^|^\\$ |`)" + regexp.QuoteMeta(name) + "( [a-z]+)?( [^`\n]*)?")
	for _, page := range slices.Sorted(maps.Keys(texts)) {
		for _, match := range use.FindAllStringSubmatch(strings.ReplaceAll(texts[page], "\\\n", " "), -1) {
			if !strings.HasPrefix(match[0], "`") && !inShellBlock(texts[page], match[0]) {
				continue
			}
			lacks := func(what string) {
				err = errors.Join(err, fmt.Errorf("%s: %s has no %s, in: %s", page, name, what, match[0]))
			}
			command := match[1]
			if _, known := helps[command]; !known {
				help, _ := program(append(strings.Fields(command), "--help")...).Output() // An unknown command has none.
				helps[command] = string(help)
			}
			if helps[command] == "" {
				lacks("command" + command)
			}
			own, _, _ := strings.Cut(quoted.ReplaceAllString(match[2], ""), " | ")
			for _, flag := range flagName.FindAllStringSubmatch(own, -1) {
				if !regexp.MustCompile(flag[1] + `[ ,\n]`).MatchString(helps[command]) {
					lacks("flag " + flag[1])
				}
			}
			if call := toolCall.FindStringSubmatch(match[0]); call != nil {
				input := tools.Properties[call[1]+" input"]
				if input == nil {
					lacks("tool " + call[1])
				}
				for _, key := range jsonKey.FindAllStringSubmatch(call[2], -1) {
					if input != nil && !input.has(key[1]) {
						lacks("argument " + key[1])
					}
				}
			}
		}
	}
	return err
}

// inShellBlock tells a command from a sentence or an output that starts with the program's name.
func inShellBlock(page, line string) bool {
	return slices.ContainsFunc(codeBlock.FindAllStringSubmatch(page, -1), func(block []string) bool {
		return (block[1] == "sh" || strings.HasPrefix(line, "$ ")) && strings.Contains(strings.ReplaceAll(block[2], "\\\n", " "), line)
	})
}

// has reports whether a property of that name is anywhere in the schema.
func (s *schema) has(name string) bool {
	return s != nil && (s.Properties[name] != nil || s.Items.has(name) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.Properties)), func(inner *schema) bool { return inner.has(name) }))
}

// Example returns the sh blocks of a page as one script, and its text blocks as what that prints.
func Example(file string) (script, output string, err error) {
	page, err := os.ReadFile(file)
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch block[1] {
		case "sh":
			script += block[2]
		case "text":
			output += block[2]
		}
	}
	return script, output, err
}
