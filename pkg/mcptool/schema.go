package mcptool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"
)

// Schema is the part of JSON Schema that every client accepts: an input has one
// type for each value, and no references or combinators.
//
// A field is required unless its json tag has omitempty or omitzero. Other tags:
//
//	desc     the description
//	default  the value of an absent field, as JSON (a string may go unquoted)
//	enum     comma-separated strings; on a list, it binds the items
//	pattern  a regular expression; on a list, it binds the items
//	min max              bounds of a number
//	minLength maxLength  bounds of a string in characters; on a list, of the items
//	minItems maxItems    bounds of a list
//	also     comma-separated strings that are accepted but not advertised in enum
type Schema struct {
	Type        string          `json:"type,omitempty"`
	AnyOf       []*Schema       `json:"anyOf,omitempty"`
	Description string          `json:"description,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Pattern     string          `json:"pattern,omitempty"`
	Minimum     *float64        `json:"minimum,omitempty"`
	Maximum     *float64        `json:"maximum,omitempty"`
	MinLength   int             `json:"minLength,omitempty"`
	MaxLength   int             `json:"maxLength,omitempty"`
	MinItems    int             `json:"minItems,omitempty"`
	MaxItems    int             `json:"maxItems,omitempty"`
	Items       *Schema         `json:"items,omitempty"`
	Properties  Properties      `json:"properties,omitzero"`
	Required    []string        `json:"required,omitempty"`
	Additional  *bool           `json:"additionalProperties,omitempty"`

	unadvertised []string
}

// Property is one field of an object.
type Property struct {
	Name   string
	Schema *Schema
}

// Properties keeps fields in the order of their struct, the important ones first.
type Properties []Property

// MarshalJSON writes the fields as one object.
func (properties Properties) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(properties))
	for i, property := range properties {
		schema, err := marshal(property.Schema)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%q:%s", property.Name, schema)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func inputSchema(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		return inputSchema(t.Elem())
	}
	schema := &Schema{Type: jsonType(t)}
	switch t.Kind() {
	case reflect.Slice:
		schema.Items = inputSchema(t.Elem())
	case reflect.Struct:
		schema.Properties, schema.Additional = Properties{}, new(false)
		for field := range jsonFields(t) {
			property := inputSchema(field.Type)
			property.applyTags(field.Tag)
			schema.Properties = append(schema.Properties, Property{field.name, property})
			if !field.optional {
				schema.Required = append(schema.Required, field.name)
			}
		}
	case reflect.Map, reflect.Interface:
		panic(fmt.Sprintf("mcptool: input type %s has no portable schema", t))
	default:
	}
	return schema
}

// outputSchema describes a struct, and the values in it down to depth.
func outputSchema(t reflect.Type, depth int) *Schema {
	schema := &Schema{Type: jsonType(t)}
	switch kind := t.Kind(); {
	case depth == 0 || schema.Type == "":
	case kind == reflect.Pointer:
		return outputSchema(t.Elem(), depth)
	case kind == reflect.Slice:
		schema.Items = outputSchema(t.Elem(), depth)
	case kind == reflect.Struct:
		schema.Properties = Properties{}
		for field := range jsonFields(t) {
			property := outputSchema(field.Type, depth-1)
			if kind := field.Type.Kind(); !field.optional && property.Type != "" && (kind == reflect.Pointer || kind == reflect.Map) {
				property = &Schema{AnyOf: []*Schema{property, {Type: "null"}}}
			}
			schema.Properties = append(schema.Properties, Property{field.name, property})
		}
	}
	return schema
}

// jsonType is empty for a type that chooses its own encoding.
func jsonType(t reflect.Type) string {
	if t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return ""
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return jsonType(t.Elem())
	case kind == reflect.String:
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "integer"
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "number"
	case kind == reflect.Slice:
		return "array"
	case kind == reflect.Struct || kind == reflect.Map:
		return "object"
	}
	return ""
}

type jsonField struct {
	reflect.StructField
	name     string
	optional bool
}

// jsonFields yields the fields that encoding/json sees, embedded ones included.
func jsonFields(t reflect.Type) iter.Seq[jsonField] {
	return func(yield func(jsonField) bool) {
		for _, field := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" || !field.IsExported() || field.Anonymous && name == "" {
				continue
			}
			if name == "" {
				panic(fmt.Sprintf("mcptool: %s.%s has no json name", t, field.Name))
			}
			if !yield(jsonField{field, name, strings.Contains(options, "omit")}) {
				return
			}
		}
	}
}

func (s *Schema) applyTags(tag reflect.StructTag) {
	s.Description = tag.Get("desc")
	s.Minimum, s.Maximum = numberTag(tag, "min"), numberTag(tag, "max")
	s.MinItems, s.MaxItems = countTag(tag, "minItems"), countTag(tag, "maxItems")
	if value, ok := tag.Lookup("default"); ok {
		if s.Type == "string" {
			value = strconv.Quote(value)
		}
		if s.Default = json.RawMessage(value); !json.Valid(s.Default) {
			panic("mcptool: default is not JSON in " + tag)
		}
	}
	text := s
	if s.Items != nil {
		text = s.Items
	}
	text.Pattern = tag.Get("pattern")
	text.MinLength, text.MaxLength = countTag(tag, "minLength"), countTag(tag, "maxLength")
	text.Enum, text.unadvertised = listTag(tag, "enum"), listTag(tag, "also")
}

func listTag(tag reflect.StructTag, key string) []string {
	return strings.FieldsFunc(tag.Get(key), func(r rune) bool { return r == ',' })
}

func numberTag(tag reflect.StructTag, key string) *float64 {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(fmt.Sprintf("mcptool: %s is not a number in %s", key, tag))
	}
	return &number
}

func countTag(tag reflect.StructTag, key string) int {
	if number := numberTag(tag, key); number != nil {
		return int(*number)
	}
	return 0
}
