package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

func (p Program) referenceCommand() *cli.Command {
	return &cli.Command{
		Name: "reference", Usage: "describe every tool and prompt, in Markdown",
		Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print their whole input and output schemas instead, one to a line"}},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			return p.withServer(ctx, cmd, func(server *mcptool.Server) error {
				if cmd.Bool("json") {
					return writeSchemas(cmd.Root().Writer, server)
				}
				_, err := io.WriteString(cmd.Root().Writer, reference(server))
				return err
			})
		},
	}
}

func writeSchemas(w io.Writer, server *mcptool.Server) (err error) {
	type entry struct {
		Tool   string          `json:"tool,omitempty"`
		Prompt string          `json:"prompt,omitempty"`
		Input  *mcptool.Schema `json:"input"`
		Output *mcptool.Schema `json:"output,omitempty"`
	}
	lines := json.NewEncoder(w)
	for _, tool := range server.Tools {
		err = errors.Join(err, lines.Encode(entry{Tool: tool.Name, Input: tool.Input, Output: tool.WholeOutput()}))
	}
	for _, prompt := range server.Prompts {
		input := &mcptool.Schema{Type: "object"}
		for _, argument := range prompt.Arguments {
			input.Properties = append(input.Properties, mcptool.Property{Name: argument.Name, Schema: &mcptool.Schema{Type: "string"}})
			if argument.Default == "" {
				input.Required = append(input.Required, argument.Name)
			}
		}
		err = errors.Join(err, lines.Encode(entry{Prompt: prompt.Name, Input: input}))
	}
	return err
}

// CheckReference fails unless file holds what the `reference` command prints for server.
func CheckReference(server *mcptool.Server, file string) error {
	saved, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%w; run scripts/reference", err)
	}
	if diff := unidiff.Text(file, "the definitions", strings.ReplaceAll(string(saved), "\r\n", "\n"), reference(server)); diff != "" {
		return fmt.Errorf("the tool reference is out of date; run scripts/reference\n%s", diff)
	}
	return nil
}

func reference(server *mcptool.Server) string {
	var page strings.Builder
	printf := func(format string, args ...any) { fmt.Fprintf(&page, format+"\n", args...) }
	printf("# Tools of %s\n\nGenerated from the definitions by `scripts/reference`.\n", server.Name)
	printf("| Tool | Effect |\n|---|---|")
	for _, tool := range server.Tools {
		printf("| [%s](#%s) | %s |", tool.Name, tool.Name, effect(tool.Definition))
	}
	for _, tool := range server.Tools {
		printf("\n## %s\n\n%s\n", tool.Name, prose(tool.Description))
		if rows := parameterRows("", tool.Input); len(rows) > 0 {
			printf("| Parameter | Type | Default | Description |\n|---|---|---|---|\n%s\n", strings.Join(rows, "\n"))
		}
		var fields []string
		for _, field := range tool.Output().Properties {
			fields = append(fields, field.Name)
		}
		printf("Answer: %s.", codeList(fields))
	}
	if len(server.Prompts) > 0 {
		printf("\n## Prompts\n\n| Prompt | Arguments | Description |\n|---|---|---|")
	}
	for _, prompt := range server.Prompts {
		var names []string
		for _, argument := range prompt.Arguments {
			names = append(names, argument.Name)
		}
		printf("| `%s` | %s | %s |", prompt.Name, codeList(names), cell(prose(prompt.Description)))
	}
	return page.String()
}

func effect(tool mcptool.Definition) string {
	effect := "writes"
	if tool.ReadOnly {
		effect = "reads only"
	} else if tool.Destructive {
		effect = "may overwrite or delete"
	}
	if tool.OpenWorld {
		effect += "; reaches outside the server"
	}
	return effect
}

// parameterRows returns a table row for each field of object, and for the fields within those.
func parameterRows(prefix string, object *mcptool.Schema) []string {
	var rows []string
	for _, field := range object.Properties {
		name, schema := prefix+field.Name, field.Schema
		absent := ""
		if slices.Contains(object.Required, field.Name) {
			absent = "required"
		} else if schema.Default != nil {
			absent = "`" + string(schema.Default) + "`"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |", name, cell(typeOf(schema)), cell(absent), cell(prose(schema.Description))))
		if schema.Items != nil {
			name, schema = name+"[]", schema.Items
		}
		rows = append(rows, parameterRows(name+".", schema)...)
	}
	return rows
}

func typeOf(s *mcptool.Schema) string {
	count := func(n int) *float64 {
		if n == 0 {
			return nil
		}
		return new(float64(n))
	}
	switch {
	case len(s.Enum) > 0:
		return "one of " + codeList(s.Enum)
	case len(s.AnyOf) > 0:
		var types []string
		for _, choice := range s.AnyOf {
			types = append(types, typeOf(choice))
		}
		return strings.Join(types, " or ")
	case s.Items != nil:
		return "list" + bounds(count(s.MinItems), count(s.MaxItems), " items") + ", each " + typeOf(s.Items)
	default:
		return s.Type + bounds(s.Minimum, s.Maximum, "") + bounds(count(s.MinLength), count(s.MaxLength), " characters")
	}
}

func bounds(low, high *float64, unit string) string {
	number := func(n *float64) string { return strconv.FormatFloat(*n, 'f', -1, 64) }
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf(" (%s to %s%s)", number(low), number(high), unit)
	case low != nil && *low == 1 && unit != "":
		return " (not empty)"
	case low != nil:
		return fmt.Sprintf(" (at least %s%s)", number(low), unit)
	case high != nil:
		return fmt.Sprintf(" (at most %s%s)", number(high), unit)
	}
	return ""
}

func codeList(names []string) string {
	var items []string
	for _, name := range names {
		items = append(items, "`"+name+"`")
	}
	return cmp.Or(strings.Join(items, ", "), "none")
}

// prose keeps Markdown from reading a description's <vector>, a*b or $CC as markup. Code spans stay as they are.
func prose(text string) string {
	escape := strings.NewReplacer("<", `\<`, "*", `\*`, "$", `\$`)
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) }
