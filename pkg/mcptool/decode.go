package mcptool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Leniency says how far a server bends arguments of the wrong type.
type Leniency int

const (
	// Strict decodes only numbers, booleans, arrays and objects that arrive as
	// JSON text, and takes only null as absent.
	Strict Leniency = iota
	// Lenient also takes yes/no/1/0 as booleans, numbers and booleans as
	// strings, "a,b" as a list, and an empty optional as absent.
	Lenient
)

const (
	maxProblems = 5
	// Gemini CLI adds this to every schema, and forwards it.
	clientOnlyField = "wait_for_previous"
	// Beyond this a float64 no longer holds every integer.
	maxExactInteger = 1 << 53
)

var fieldName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,31}$`)

// decoder fits a value to a schema. Its problems name places and rules, never values.
type decoder struct {
	leniency Leniency
	problems []string
}

// conform returns arguments that bind to the schema's struct, with defaults filled in.
func conform(schema *Schema, arguments []byte, leniency Leniency) ([]byte, error) {
	var value any
	if len(bytes.TrimSpace(arguments)) > 0 {
		var ok bool
		if value, ok = parseJSON(arguments); !ok {
			return nil, fault.Newf("the arguments are not valid JSON").Next("Send one JSON object.")
		}
	}
	if value == nil {
		value = map[string]any{}
	}
	if object, ok := value.(map[string]any); ok {
		delete(object, clientOnlyField)
	}
	d := decoder{leniency: leniency}
	value = d.fit(schema, value, "")
	if len(d.problems) > 0 {
		return nil, fault.Newf("invalid arguments: %s", strings.Join(d.problems, "; ")).Next("Correct them and call again.")
	}
	return marshal(value)
}

func parseJSON(text []byte) (value any, ok bool) {
	parser := json.NewDecoder(bytes.NewReader(text))
	parser.UseNumber()
	if parser.Decode(&value) != nil {
		return nil, false
	}
	return value, len(bytes.TrimSpace(text[parser.InputOffset():])) == 0
}

func (d *decoder) refuse(place, format string, args ...any) {
	if place == "" {
		place = "the arguments"
	}
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, place+" "+fmt.Sprintf(format, args...))
	}
}

func (d *decoder) fit(schema *Schema, value any, place string) any {
	switch value := d.coerce(schema.Type, value).(type) {
	case string:
		if schema.Type == "string" {
			d.checkString(schema, value, place)
			return value
		}
	case bool:
		if schema.Type == "boolean" {
			return value
		}
	case json.Number:
		if schema.Type == "integer" || schema.Type == "number" {
			return d.fitNumber(schema, value, place)
		}
	case []any:
		if schema.Type == "array" {
			return d.fitList(schema, value, place)
		}
	case map[string]any:
		if schema.Type == "object" {
			return d.fitObject(schema, value, place)
		}
	}
	d.refuse(place, "must be %s", schema.shape())
	return nil
}

func (s *Schema) shape() string {
	switch s.Type {
	case "array":
		return "an array of " + s.Items.Type + "s"
	case "integer", "object":
		return "an " + s.Type
	case "boolean":
		return "true or false"
	}
	return "a " + s.Type
}

func (d *decoder) coerce(want string, value any) any {
	text, isText := value.(string)
	if isText && want != "string" {
		if parsed, ok := parseJSON([]byte(text)); ok {
			_, isList := parsed.([]any)
			if parsed != nil && (want != "array" || isList) {
				value = parsed
			}
		}
	}
	if d.leniency == Strict {
		return value
	}
	switch value.(type) {
	case string, bool, json.Number:
	default:
		return value
	}
	scalar := fmt.Sprint(value)
	switch want {
	case "string":
		return scalar
	case "boolean":
		switch strings.ToLower(strings.TrimSpace(scalar)) {
		case "true", "yes", "1":
			return true
		case "false", "no", "0":
			return false
		}
	case "array":
		if isText && !strings.HasPrefix(strings.TrimSpace(text), "[") {
			return splitList(text)
		}
	}
	return value
}

func splitList(text string) []any {
	list := []any{}
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			list = append(list, part)
		}
	}
	return list
}

func (d *decoder) checkString(schema *Schema, text, place string) {
	length := utf8.RuneCountInString(text)
	switch {
	case len(schema.Enum) > 0 && !slices.Contains(schema.Enum, text) && !slices.Contains(schema.unadvertised, text):
		d.refuse(place, "must be one of %s", strings.Join(schema.Enum, ", "))
	case length == 0 && schema.MinLength > 0:
		d.refuse(place, "must not be empty")
	case length < schema.MinLength:
		d.refuse(place, "must have at least %d characters", schema.MinLength)
	case schema.MaxLength > 0 && length > schema.MaxLength:
		d.refuse(place, "must have at most %d characters", schema.MaxLength)
	case schema.Pattern != "" && !regexp.MustCompile(schema.Pattern).MatchString(text):
		d.refuse(place, "must match %s", schema.Pattern)
	}
}

func (d *decoder) fitNumber(schema *Schema, literal json.Number, place string) any {
	number, err := literal.Float64()
	switch {
	case schema.Minimum != nil && number < *schema.Minimum:
		d.refuse(place, "must be at least %s", strconv.FormatFloat(*schema.Minimum, 'f', -1, 64))
	case schema.Maximum != nil && number > *schema.Maximum:
		d.refuse(place, "must be at most %s", strconv.FormatFloat(*schema.Maximum, 'f', -1, 64))
	case err != nil || schema.Type == "integer" && math.Abs(number) > maxExactInteger:
		d.refuse(place, "is too large")
	case schema.Type == "number":
		return number
	case number != math.Trunc(number):
		d.refuse(place, "must be an integer")
	default:
		return int64(number)
	}
	return nil
}

func (d *decoder) fitList(schema *Schema, list []any, place string) []any {
	switch {
	case len(list) < schema.MinItems:
		d.refuse(place, "must have at least %d item(s)", schema.MinItems)
	case schema.MaxItems > 0 && len(list) > schema.MaxItems:
		d.refuse(place, "must have at most %d items", schema.MaxItems)
	default:
		for i, item := range list {
			list[i] = d.fit(schema.Items, item, fmt.Sprintf("%s[%d]", place, i))
		}
	}
	return list
}

func (d *decoder) fitObject(schema *Schema, object map[string]any, place string) map[string]any {
	fitted := make(map[string]any, len(object))
	known := make([]string, len(schema.Properties))
	for i, property := range schema.Properties {
		known[i] = property.Name
		value, at := object[property.Name], strings.TrimPrefix(place+"."+property.Name, ".")
		required := slices.Contains(schema.Required, property.Name)
		switch {
		case value != nil && (required || !d.isEmpty(property.Schema, value)):
			fitted[property.Name] = d.fit(property.Schema, value, at)
		case required:
			d.refuse(at, "is required")
		case property.Schema.Default != nil:
			fitted[property.Name] = property.Schema.Default
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if slices.Contains(known, name) {
			continue
		}
		field := "an unknown field"
		if fieldName.MatchString(name) {
			field = "the unknown field " + name
		}
		d.refuse(place, "must not have %s (known: %s)", field, strings.Join(known, ", "))
		break
	}
	return fitted
}

// isEmpty reports a placeholder that a client sent for an optional it did not use.
// A list with a minimum length is never taken for one.
func (d *decoder) isEmpty(schema *Schema, value any) bool {
	if d.leniency == Strict || schema.MinItems > 0 {
		return false
	}
	list, isList := d.coerce(schema.Type, value).([]any)
	return value == "" || isList && len(list) == 0
}
