package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

type echoInput struct {
	Name  string   `json:"name" desc:"Who" maxLength:"8"`
	Count int      `json:"count,omitempty" default:"2" min:"1"`
	Loud  bool     `json:"loud,omitempty"`
	Mode  string   `json:"mode,omitempty" enum:"a,b" also:"0"`
	IDs   []string `json:"ids,omitempty" pattern:"^[0-9]+$"`
	Kinds []string `json:"kinds,omitempty" minItems:"1"`
}

func echoServer(leniency Leniency) *Server {
	return &Server{Leniency: leniency, Tools: []Tool{
		New(Definition{Name: "echo"}, func(_ context.Context, in echoInput) (echoInput, error) { return in, nil }),
	}}
}

func TestSchemaFollowsTheTags(t *testing.T) {
	want := `{"type":"object","properties":{"name":{"type":"string","description":"Who","maxLength":8},` +
		`"count":{"type":"integer","default":2,"minimum":1},"loud":{"type":"boolean"},"mode":{"type":"string","enum":["a","b"]},` +
		`"ids":{"type":"array","items":{"type":"string","pattern":"^[0-9]+$"}},` +
		`"kinds":{"type":"array","minItems":1,"items":{"type":"string"}}},"required":["name"],"additionalProperties":false}`
	if diff := cmp.Diff(want, string(mustMarshal(echoServer(Strict).Tools[0].Input))); diff != "" {
		t.Error(diff)
	}
}

func TestDecoding(t *testing.T) {
	const plain = `{"name":"x","count":2}`
	for _, test := range []struct{ arguments, strict, lenient string }{
		{`{"name":"<a&b>"}`, `{"name":"<a&b>","count":2}`, ""},
		{`{"name":"x","count":null,"wait_for_previous":true}`, plain, ""},
		{`{"name":"x","count":"12.0","loud":"true","ids":"[\"1\"]"}`, `{"name":"x","count":12,"loud":true,"ids":["1"]}`, ""},
		{`{"name":"x","mode":"0"}`, `"mode":"0"`, ""},
		{`{"name":"x","loud":" YES "}`, "loud must be true or false", `"loud":true`},
		{`{"name":"x","loud":1}`, "loud must be true or false", `"loud":true`},
		{`{"name":7}`, "name must be a string", `"name":"7"`},
		{`{"name":"x","ids":"1, 2,"}`, "ids must be an array of strings", `"ids":["1","2"]`},
		{`{"name":"x","ids":"3"}`, "ids must be an array of strings", `"ids":["3"]`},
		{`{"name":"x","ids":[3]}`, "ids[0] must be a string", `"ids":["3"]`},
		{`{"name":"x","mode":"","count":"","ids":[]}`, "count must be an integer; mode must be one of a, b", plain},
		{`{"name":"x","ids":"[1"}`, "ids must be an array", ""},
		{`{"name":"x","kinds":[]}`, "kinds must have at least 1", ""},
		{`{"name":"x","count":true}`, "count must be an integer", ""},
		{`{"name":"x","count":1.5}`, "count must be an integer", ""},
		{`{"name":"x","count":0}`, "count must be at least 1", ""},
		{`{"name":"x","count":1e400}`, "count is too large", ""},
		{`{"name":"SECRETSECRET","ids":["SECRET"],"SECRET key":1}`, "at most 8 characters; ids[0] must match ^[0-9]+$; the arguments must not have an unknown field", ""},
		{`{"NAME":"x"}`, "name is required; the arguments must not have the unknown field NAME", ""},
		{``, "name is required", ""},
		{`[]`, "the arguments must be an object", ""},
		{`{} {}`, "not valid JSON", ""},
	} {
		if test.lenient == "" {
			test.lenient = test.strict
		}
		for leniency, want := range map[Leniency]string{Strict: test.strict, Lenient: test.lenient} {
			got := echoServer(leniency).Call(t.Context(), "echo", []byte(test.arguments))
			if !strings.Contains(got.Text, want) || strings.Contains(got.Text, "SECRET") {
				t.Errorf("leniency %d, %s: got %s, want %s", leniency, test.arguments, got.Text, want)
			}
		}
	}
}

func FuzzAcceptedArgumentsAlwaysBind(f *testing.F) {
	f.Add(`{"name":"x","count":"3","ids":"1,2","loud":"no"}`)
	schema := echoServer(Lenient).Tools[0].Input
	f.Fuzz(func(t *testing.T, arguments string) {
		fitted, err := conform(schema, []byte(arguments), Lenient)
		if err != nil {
			return
		}
		var in echoInput
		if err := json.Unmarshal(fitted, &in); err != nil || in.Count < 1 {
			t.Fatalf("%s was accepted as %s: %v", arguments, fitted, err)
		}
	})
}

type page struct {
	Lines []string `json:"lines"`
}

func (p *page) Shrink(int) bool {
	p.Lines = p.Lines[:len(p.Lines)/2]
	return true
}

func TestAnswersAndErrors(t *testing.T) {
	long := strings.Repeat("x", MaxAnswerBytes)
	for name, test := range map[string]struct {
		handler func() (page, error)
		want    string
		isError bool
	}{
		"nil list": {func() (page, error) { return page{}, nil }, `{"lines":[]}`, false},
		"too long": {func() (page, error) { return page{[]string{"a", long}}, nil }, `{"lines":["a"]}`, false},
		"fault":    {func() (page, error) { return page{}, fmt.Errorf("SECRET: %w", fault.Newf("no").Next("Retry.")) }, "no. Retry.", true},
		"other":    {func() (page, error) { return page{}, errors.New("SECRET") }, "failed unexpectedly", true},
		"panic":    {func() (page, error) { panic("SECRET") }, "hit a bug", true},
	} {
		server := &Server{Logger: slog.New(slog.DiscardHandler), Tools: []Tool{
			New(Definition{Name: "t"}, func(context.Context, struct{}) (page, error) { return test.handler() }),
		}}
		got := server.Call(t.Context(), "t", nil)
		if !strings.Contains(got.Text, test.want) || got.IsError != test.isError || strings.Contains(got.Text, "SECRET") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestHeartbeatRepeatsTheLastReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		ctx, stop := paceProgress(t.Context(), func(count int, message string) { sent = append(sent, fmt.Sprint(count, " ", message)) })
		progress.Reportf(ctx, "building")
		time.Sleep(31 * time.Second)
		progress.Reportf(ctx, "just before the answer")
		stop()
		if diff := cmp.Diff([]string{"1 building", "2 building (15s so far)", "3 building (30s so far)"}, sent); diff != "" {
			t.Error(diff)
		}
	})
}
