// Package mcptool turns typed Go functions into MCP tools and serves them.
//
//	type addInput struct {
//		A int `json:"a" desc:"First term" min:"0"`
//		B int `json:"b,omitempty" default:"1"`
//	}
//	server := &mcptool.Server{Name: "calc", Tools: []mcptool.Tool{
//		mcptool.New(mcptool.Definition{Name: "add", Description: "Adds.", ReadOnly: true}, add),
//	}}
//	err := server.ServeStdio(ctx)
//
// The input's schema comes from its struct tags; see [Schema]. Unknown fields
// are refused, and no error repeats a malformed value.
package mcptool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// MaxAnswerBytes bounds the JSON of one answer.
const MaxAnswerBytes = 128_000

// Definition is what a client is told about a tool, apart from its schemas.
type Definition struct {
	Name        string
	Description string
	ReadOnly    bool
	Destructive bool
	Idempotent  bool
	OpenWorld   bool
}

// Tool is a function with its definition and input schema.
type Tool struct {
	Definition
	Input  *Schema
	output reflect.Type
	// run takes arguments that fit Input, and returns a pointer to the output.
	run func(ctx context.Context, arguments []byte) (any, error)
}

// Failer is an output that can report a failure while keeping its fields.
type Failer interface{ Failed() bool }

// Shrinker is an output that can drop part of itself. While its JSON is over
// [MaxAnswerBytes], Shrink is called with the excess; it must record the cut in
// the output, and returns false once nothing is left to drop.
type Shrinker interface{ Shrink(excessBytes int) bool }

// Chooser is an output that stands for one of several structs.
type Chooser interface {
	// Answer returns a pointer to the one to send.
	Answer() any
	// Usual is the one that describes the tool.
	Usual() reflect.Type
}

// New makes a tool of handler. In and Out are structs. It panics on a type or
// tag that no client-safe schema can express.
func New[In, Out any](definition Definition, handler func(context.Context, In) (Out, error)) Tool {
	output := reflect.TypeFor[Out]()
	if chooser, ok := any(new(Out)).(Chooser); ok {
		output = chooser.Usual()
	}
	return Tool{
		Definition: definition,
		Input:      inputSchema(reflect.TypeFor[In]()),
		output:     output,
		run: func(ctx context.Context, arguments []byte) (any, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return nil, fmt.Errorf("binding arguments: %w", err)
			}
			out, err := handler(ctx, in)
			return &out, err
		},
	}
}

// Output describes the top-level fields of the tool's answer. Nested schemas would triple tools/list.
func (t Tool) Output() *Schema { return outputSchema(t.output, 1) }

// WholeOutput describes the nested fields too. The depth is bounded because a type may hold itself.
func (t Tool) WholeOutput() *Schema { return outputSchema(t.output, 8) }

// encodeAnswer renders the output that out points to, within MaxAnswerBytes.
func encodeAnswer(out any) ([]byte, error) {
	if chooser, ok := out.(Chooser); ok {
		out = chooser.Answer()
	}
	for {
		fillNilLists(reflect.ValueOf(out).Elem())
		text, err := marshal(out)
		if err != nil || len(text) <= MaxAnswerBytes {
			return text, err
		}
		if shrinker, ok := out.(Shrinker); !ok || !shrinker.Shrink(len(text)-MaxAnswerBytes) {
			return nil, fault.Newf("the answer would pass %d bytes", MaxAnswerBytes).
				Next("Narrow the request with a filter or a lower limit.")
		}
	}
}

// fillNilLists makes absent lists read [] rather than null. It follows no
// pointers or slices, because what they lead to may be shared with a cache.
func fillNilLists(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if !strings.Contains(v.Type().Field(i).Tag.Get("json"), "omit") {
				fillNilLists(v.Field(i))
			}
		}
	case v.Kind() == reflect.Slice && v.IsNil() && v.CanSet() && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
}

// marshal leaves <, > and & as they are, since answers quote C++.
func marshal(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}
