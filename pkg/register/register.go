// Package register keeps a server's entry in the configuration files of MCP clients.
//
//	client, err := register.Lookup("claude_code")
//	change, err := client.Setup(server)
//
// An edit changes only the bytes of that entry, and replaces the file
// atomically. A file that does not parse is refused and left alone.
package register

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Server describes the entry to write.
type Server struct {
	Name     string        // the entry's key
	Command  string        // an absolute path
	FullPath bool          // write that path even if PATH finds the command by its name
	Args     []string      // arguments of the command
	Settings []string      // variables whose present values go into the entry
	Secrets  []string      // variables that the entry only refers to
	Timeout  time.Duration // how long a client should wait for a tool
	// ArgsWithin, if set, gives more arguments for a client that cannot be made to wait past limit.
	ArgsWithin func(limit time.Duration) []string
}

// Change says what Setup or Remove did.
type Change struct {
	File    string
	Changed bool
	Notes   []string // what is left for the user to do
}

// field is one value of an entry.
type field struct {
	path  []string
	value any  // a string, an int or a []string
	keep  bool // a value that is there already is the user's choice
}

// Setup adds the server's entry, or brings it up to date. Whatever the user added to it stays.
func (c Client) Setup(s Server) (Change, error) {
	doc, err := c.open(s)
	if err != nil {
		return Change{}, err
	}
	fields, notes, err := c.fields(s, doc)
	if err != nil {
		return Change{}, err
	}
	before := c.entry(doc).Command
	for _, f := range fields {
		if _, present := doc.get(f.path...); present && f.keep {
			continue
		}
		if err := doc.set(f.path, f.value); err != nil {
			return Change{}, err
		}
	}
	after := c.entry(doc)
	// An option that was not given again is dropped, and must not go unnoticed.
	if len(before) > 0 && !slices.Equal(before, after.Command) {
		notes = append(notes, fmt.Sprintf("The command was %q and is now %q.", before, after.Command))
	}
	if after.Disabled {
		notes = append(notes, "The entry is switched off in that file.")
	}
	changed, err := doc.save()
	return Change{File: doc.file, Changed: changed, Notes: notes}, err
}

// Remove deletes the server's entry, if there is one.
func (c Client) Remove(s Server) (Change, error) {
	var change Change
	for range c.files { // the client merges its files, and each may hold the entry
		doc, err := c.open(s)
		if err != nil {
			return change, err
		}
		if _, present := doc.get(); !present {
			if !change.Changed {
				change.File = doc.file
			}
			break
		}
		if err := doc.remove(); err != nil {
			return change, err
		}
		change.File = doc.file
		if change.Changed, err = doc.save(); err != nil {
			return change, err
		}
	}
	return change, nil
}

// open returns the file that has the entry, else the first that exists, else a new one.
func (c Client) open(s Server) (*document, error) {
	dir, err := c.dir()
	if err != nil {
		return nil, fmt.Errorf("find the configuration of %s: %w", c.Title, err)
	}
	key := s.Name
	if c.key != nil {
		key = c.key(key)
	}
	var chosen *document
	for _, name := range c.files {
		doc, err := load(filepath.Join(dir, name), c.format, []string{c.section, key})
		if err != nil {
			return nil, err
		}
		if _, present := doc.get(); present {
			return doc, nil
		}
		if chosen == nil || doc.exists && !chosen.exists {
			chosen = doc
		}
	}
	return chosen, nil
}

func (c Client) fields(s Server, doc *document) (fields []field, notes []string, err error) {
	add := func(value any, keep bool, path ...string) { fields = append(fields, field{path, value, keep}) }
	command := c.command(s)
	if c.fixedLimit > 0 && s.ArgsWithin != nil {
		s.Args = slices.Concat(s.Args, s.ArgsWithin(c.fixedLimit))
	}
	literals := append([]string{command}, s.Args...)
	if c.kind != "" {
		add(c.kind, false, "type")
	}
	if c.argv {
		add(slices.Clone(literals), false, "command")
	} else {
		add(command, false, "command")
		add(append([]string{}, s.Args...), false, "args")
	}
	if c.timeoutKey != "" {
		add(int(s.Timeout/c.timeoutUnit), true, c.timeoutKey)
	}

	// Settings go in by value: a client that lacked the variable would fall back to the default unnoticed.
	secrets := slices.Clone(s.Secrets)
	for _, name := range s.Settings {
		switch value, set := os.LookupEnv(name); {
		case set && holdsPassword(value):
			secrets = append(secrets, name)
		case set:
			add(value, false, c.envKey, name)
			literals = append(literals, value)
		}
	}
	forwarded := doc.list(c.forwardKey)
	for _, name := range secrets {
		switch {
		case c.references != nil:
			add(c.references.to(name), true, c.envKey, name)
		case c.forwardKey != "" && !slices.Contains(forwarded, name):
			forwarded = append(forwarded, name)
			add(forwarded, false, c.forwardKey)
		case c.forwardKey == "" && os.Getenv(name) != "":
			notes = append(notes, fmt.Sprintf("%s cannot refer to a variable, so set %s in the environment that starts it.", c.Title, name))
		}
	}
	for _, literal := range literals {
		if c.references.expand(literal) != literal {
			return nil, nil, fmt.Errorf("%s would take part of %q for a variable; use a path or value without it", c.Title, literal)
		}
	}
	return fields, notes, nil
}

// command returns the bare name where that is enough to start this very program.
func (c Client) command(s Server) string {
	name := strings.TrimSuffix(filepath.Base(s.Command), ".exe")
	found, err := exec.LookPath(name)
	if err != nil || !sameFile(found, s.Command) {
		return s.Command
	}
	if s.FullPath || c.noPATH {
		return found // often a link that outlives an upgrade
	}
	return name
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errors.Join(errA, errB) == nil && os.SameFile(infoA, infoB)
}

// holdsPassword reports whether value is an address with credentials, as a proxy's can be.
func holdsPassword(value string) bool {
	u, err := url.Parse(value)
	if err == nil && u.Host != "" {
		return u.User != nil || u.RawQuery != ""
	}
	return strings.Contains(value, "@") && strings.Contains(value, ":")
}
