package routetest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

var setupTools = []string{"initialize_discopop_directory", "set_compile_script", "create_execution_configuration", "delete_execution_configuration"}

// released has each tool's parameters besides project_path. The required ones come before the semicolon.
var released = map[string]string{
	"initialize_discopop_directory":  "; reset base_cc base_cxx cflags cxxflags",
	"set_compile_script":             "script_body; config_name purpose",
	"create_execution_configuration": "config_name script_body; validate_script_body",
	"delete_execution_configuration": "config_name;",
	"get_configurations":             ";",
	"get_project_status":             ";",
	"gather_data":                    "config_name; hotspot_config_names timeout_seconds force wait_seconds",
	"profile_program":                "; config_name build run base_cc base_cxx run_seconds timeout_seconds force wait_seconds",
	"get_hotspots":                   "; hotness region_type file_path limit",
	"get_parallelization_patches":    "; pattern_id pattern_ids file_path detail limit",
	"explain_parallelization":        "file_path start_line; end_line",
	"get_data_dependencies":          "file_path start_line end_line; dep_types directions var_name",
	"get_side_effects":               "function; file_path line access kinds var_name include_callees",
	"run_auto_tuning":                "; config_name apply suggestion_ids algorithm timeout_seconds threads wait_seconds",
	"verify_changes":                 "; config_name baseline timeout_seconds threads wait_seconds",
	"manage_patches":                 "action; suggestion_ids",
	"get_execution_results":          "; config_name script failed_only include_output",
}

func (s *scene) listTools() answer {
	s.Helper()
	list, err := s.client.Request(s.Context(), "tools/list", nil)
	s.must(err)
	return s.parse(list)
}

func TestEveryDefinitionKeepsTheRules(t *testing.T) {
	s := newScene(t)
	list := s.listTools()
	if len(list.text) > 25_000 || len(list.list("tools")) != len(released) {
		t.Errorf("%d tools in %d bytes", len(list.list("tools")), len(list.text))
	}
	if found := regexp.MustCompile(`"(anyOf|oneOf|allOf|\$ref|\$defs)":|"type":\[`).FindString(list.text); found != "" {
		t.Errorf("some clients refuse %s", found)
	}
	for _, tool := range list.list("tools") {
		name := fmt.Sprint(tool.at("name"))
		tool.text = name
		required, optional, _ := strings.Cut("project_path "+released[name], ";")
		readOnly := strings.HasPrefix(name, "get_") || name == "explain_parallelization"
		tool.want(`{"description": "~^[A-Z](?s:.){40,1000}\\.$", "inputSchema": {"type": "object", "additionalProperties": false, "required": ["%s"]},
			"annotations": {"readOnlyHint": %v, "destructiveHint": "*", "idempotentHint": "*", "openWorldHint": false}}`,
			strings.Join(strings.Fields(required), `", "`), readOnly)
		if readOnly {
			tool.want(`{"annotations": {"destructiveHint": false}}`)
		}
		for parameter := range strings.FieldsSeq(optional) {
			tool.want(`{"inputSchema": {"properties": {%q: "*"}}}`, parameter)
		}
		for parameter := range tool.at("inputSchema", "properties").(map[string]any) {
			tool.want(`{"inputSchema": {"properties": {%q: {"type": "*"}}}}`, parameter)
		}
	}
}

func TestTheReferenceIsCurrent(t *testing.T) {
	if err := command.CheckReference(new(tools.Service).Server(), "../../../../docs/discopop-tools.md"); err != nil {
		t.Error(err)
	}
}

func TestInstructionsCarryTheGuidelines(t *testing.T) {
	s := newScene(t)
	hello := s.parse(s.client.Initialized).want(`{"serverInfo": {"name": "discopop_mcp_server", "version": "~."},
		"instructions": "~(?s)profile_program.*run_auto_tuning.*gather_data.*Never choose patches by reading.*Never read or list \\.discopop"}`)
	if size := len(fmt.Sprint(hello.at("instructions"))); size >= 2000 {
		t.Errorf("the instructions take %d bytes", size)
	}
}

func TestAnalysisSetHidesTheSetUpTools(t *testing.T) {
	s := newScene(t, "--tools", "analysis")
	listed := s.listTools().list("tools")
	if len(listed) != len(released)-len(setupTools) || slices.ContainsFunc(listed, func(tool answer) bool { return slices.Contains(setupTools, fmt.Sprint(tool.at("name"))) }) {
		t.Errorf("the list is %s", listed[0].text)
	}
	for _, name := range append([]string{"no_such_tool"}, setupTools...) {
		s.call(name, nil).refused("unknown tool "+name, "^Call one of: profile_program, get_configurations")
	}
	if s.exists(".discopop") {
		t.Error("a hidden tool ran")
	}
	if out, err := s.command("--tools", "some").CombinedOutput(); err == nil || !strings.Contains(string(out), "all or analysis") {
		t.Errorf("an unknown set gives %v: %s", err, out)
	}
}

func TestCallsAreLogged(t *testing.T) {
	s := newScene(t)
	for _, debug := range []bool{false, true} {
		if debug {
			s.start("--debug")
		}
		s.do("get_configurations", nil)
		log := s.read("../stderr")
		if !regexp.MustCompile(`(?s)Starting DiscoPoP MCP Server \(stdio mode\).*→ Incoming call: get_configurations.*← Outgoing response: get_configurations`).MatchString(log) ||
			strings.Contains(log, "my project") != debug || strings.Contains(log, "compile_script") != debug {
			t.Errorf("with debug %v, stderr is\n%s", debug, log)
		}
	}
	s.do("initialize_discopop_directory", nil)
	s.setBuild("make\n" + strings.Repeat("x", 5000))
	log := s.read(".discopop/mcp_server/log.txt")
	if !regexp.MustCompile(`(?m)^[-\d]+ [:\d]+ → Incoming call: set_compile_script .*make.*\n.* ← Outgoing response: set_compile_script .*success`).MatchString(log) || len(log) > 3000 {
		t.Errorf("the project's log is\n%s", log)
	}
}

func TestArgumentsAreCoerced(t *testing.T) {
	s := gathered(t)
	for value, want := range map[any]bool{" Yes ": true, "TRUE": true, "1": true, 1: true, "no": false, "false": false, 0: false, "": false, nil: false} {
		if got := strings.Contains(s.do("get_execution_results", args{"include_output": value}).text, `"stdout"`); got != want {
			t.Errorf("%#v reads as %v", value, got)
		}
	}
	for _, value := range []any{"12", "12.0", 12.0} {
		s.do("gather_data", args{"config_name": "small", "timeout_seconds": value, "hotspot_config_names": " "}).want(`{"hotspot_detection_enabled": false}`)
	}
	s.do("create_execution_configuration", args{"config_name": 7, "script_body": true}).want(`{"config_name": "7"}`)
	for value, want := range map[string]string{`["1", "2"]`: `"1", "2"`, " 1, 2,,": `"1", "2"`, "1": `"1"`} {
		s.do("manage_patches", args{"action": "rollback", "suggestion_ids": value}).want(`{"suggestion_ids": [%s]}`, want)
	}

	for problem, arguments := range map[string]args{
		"force must be true or false":           {"force": "secret"},
		"timeout_seconds must be an integer":    {"timeout_seconds": true},
		"timeout_seconds must be at least 1":    {"timeout_seconds": -5},
		"hotspot_config_names must be an array": {"hotspot_config_names": `["secret"`},
		"colour":                                {"colour": "secret"},
		"project_path is not an existing":       {"project_path": "/secret/nowhere"},
	} {
		arguments["config_name"] = "small"
		refusal := s.call("gather_data", arguments)
		if refusal.refused(problem, "."); strings.Contains(refusal.text, "secret") {
			t.Errorf("the value is echoed: %s", refusal.text)
		}
	}
	s.call("gather_data", nil).refused("config_name", ".")
}

func TestCallRunsAToolFromAShell(t *testing.T) {
	s := newScene(t)
	out, err := s.command("call", "get_project_status", `{"project_path": "my project"}`).Output()
	s.must(err)
	s.parse(out).want(`{"status": "success", "initialized": false}`)
	if err := s.command("call", "get_project_status", `{"project_path": "nowhere"}`).Run(); err == nil {
		t.Error("a failed call exits 0")
	}
}
