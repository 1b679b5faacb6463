package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	language = "c++"

	compilerFields = "id,name,semver,version,compilerType,compilerCategories,group,groupName,releaseTrack,instructionSet," +
		"isSemVer,isNightly,emulated,interpreted,hidden,supportsOptOutput,supportsStackUsageOutput,supportsIrView,tools,libsArr"
	libraryFields = "id,name,description,url,versions.id,versions.version,versions.name,versions.hidden"
)

// flag is a boolean that may be absent. Operators' property files also yield the string "True".
type flag struct{ value *bool }

func (f *flag) UnmarshalJSON(data []byte) error {
	switch strings.ToLower(strings.Trim(string(data), `"`)) {
	case "true":
		f.value = new(true)
	case "false":
		f.value = new(false)
	}
	return nil
}

func (f flag) or(fallback bool) bool {
	if f.value == nil {
		return fallback
	}
	return *f.value
}

// label is a name for display. Property files turn one like "14" into a number.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	const maxBytes = 512
	var text string
	if '0' <= data[0] && data[0] <= '9' {
		text = string(data)
	} else if data[0] == '"' {
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
	}
	text, _ = sanitize.Truncate(strings.TrimSpace(sanitize.Line(text)), maxBytes)
	*l = label(text)
	return nil
}

// decode fills what it can of into. It reports whether a value had an
// unexpected type, and fails only if data is not JSON.
func decode[T any](data []byte, into *T) (mistyped bool, err error) {
	// Version 2 takes half the time over a large listing, but gives up at the first odd value.
	if jsonv2.Unmarshal(data, into, jsonv2.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true)) == nil {
		return false, nil
	}
	*into = *new(T)
	err = json.Unmarshal(data, into)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return true, nil
	}
	return false, err
}

// list fetches a catalogue. One odd entry must not make the others unusable.
func list[T any](ctx context.Context, c *Client, kind, fields string) ([]T, error) {
	x := &exchange{via: c.reads, endpoint: "api/" + kind + "/" + url.QueryEscape(language)}
	if fields != "" {
		x.query = "?fields=" + url.QueryEscape(fields)
	}
	body, err := c.do(ctx, x)
	if err != nil {
		return nil, err
	}
	var entries []T
	if _, err := decode(body, &entries); err != nil || entries == nil {
		return nil, x.incompatible("its response is not a JSON array")
	}
	return entries, nil
}

type compilerEntry struct {
	ID, Lang                                                    string
	Name, Semver, Version, ReleaseTrack, InstructionSet         label
	CompilerType, Group, GroupName                              string
	IsSemVer, IsNightly, Emulated, Interpreted, Hidden          flag
	SupportsOptOutput, SupportsStackUsageOutput, SupportsIrView flag
	CompilerCategories, LibsArr                                 []string
	Tools                                                       toolIDs
}

// toolIDs is an array of IDs or, from older instances, an object keyed by them.
type toolIDs []string

func (t *toolIDs) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		_, err := decode(data, (*[]string)(t))
		return err
	}
	var byID map[string]json.RawMessage
	err := json.Unmarshal(data, &byID)
	for id := range byID {
		*t = append(*t, id)
	}
	return err
}

// Compilers lists the instance's C++ compilers.
func (c *Client) Compilers(ctx context.Context) ([]backend.Compiler, error) {
	entries, err := list[compilerEntry](ctx, c, "compilers", compilerFields)
	compilers := make([]backend.Compiler, 0, len(entries))
	for _, e := range entries {
		if e.Lang != "" && e.Lang != language {
			continue
		}
		compilers = append(compilers, backend.Compiler{
			ID: e.ID, Name: string(e.Name), Version: string(e.Semver), Banner: string(e.Version),
			Type: e.CompilerType, Categories: e.CompilerCategories, Group: e.Group, GroupName: e.GroupName,
			ReleaseTrack: string(e.ReleaseTrack), InstructionSet: string(e.InstructionSet),
			Irregular:       e.IsNightly.or(false) || e.Emulated.or(false) || e.Interpreted.or(false) || e.Semver != "" && !e.IsSemVer.or(true),
			Hidden:          e.Hidden.or(false),
			SupportsRemarks: e.SupportsOptOutput.value, SupportsStackUsage: e.SupportsStackUsageOutput.value, SupportsIR: e.SupportsIrView.value,
			Tools: e.Tools, Libraries: e.LibsArr,
		})
	}
	return compilers, err
}

// Libraries lists each version of the instance's C++ libraries that it does not hide.
func (c *Client) Libraries(ctx context.Context) ([]backend.Library, error) {
	entries, err := list[struct {
		ID, URL           string
		Name, Description label
		Versions          []struct {
			ID, Version, Name label
			Hidden            flag
		}
	}](ctx, c, "libraries", libraryFields)
	var libraries []backend.Library
	for _, e := range entries {
		for _, v := range e.Versions {
			if !v.Hidden.or(false) {
				libraries = append(libraries, backend.Library{
					ID: e.ID, Name: cmp.Or(string(e.Name), e.ID), Description: string(e.Description), URL: backend.WebURL(e.URL),
					VersionID: string(v.ID), Version: string(cmp.Or(v.Version, v.ID)), VersionName: string(v.Name),
				})
			}
		}
	}
	return libraries, err
}

// Tools lists the instance's tools for C++, analyzers or not.
func (c *Client) Tools(ctx context.Context) ([]backend.Tool, error) {
	entries, err := list[struct {
		ID         string
		Name, Type label
	}](ctx, c, "tools", "")
	tools := make([]backend.Tool, len(entries))
	for i, e := range entries {
		tools[i] = backend.Tool{ID: e.ID, Name: cmp.Or(string(e.Name), e.ID), Kind: string(e.Type)}
	}
	return tools, err
}
