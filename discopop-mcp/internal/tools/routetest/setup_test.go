package routetest

import (
	"os"
	"strings"
	"testing"
)

const configs = ".discopop/project/configs/"

func TestInitializeWritesTheSettingsOnce(t *testing.T) {
	s := newScene(t)
	s.do("initialize_discopop_directory", args{"base_cc": "gcc", "base_cxx": "g++", "cflags": "-O2", "cxxflags": "-std=c++17"}).want(`{
		"project_path": %[1]q, "skipped_files": [], "already_initialized": "-", "next_step": "~set_compile_script",
		"created_files": ["%[2]sseq_settings.json", "%[2]sdp_settings.json", "%[2]shd_settings.json", "%[2]spar_settings.json", "%[2]scompile.sh"]}`, s.dir, configs)
	for mode, want := range map[string]string{
		"seq": `{"CC": "gcc", "CXX": "g++", "CFLAGS": "-O2", "CXXFLAGS": "-std=c++17"}`,
		"dp":  `{"CC": "discopop_cc", "CXX": "discopop_cxx", "CFLAGS": "-O2", "CXXFLAGS": "-std=c++17"}`,
		"hd":  `{"CC": "discopop_hotspot_cc", "CXX": "discopop_hotspot_cxx", "CFLAGS": "-O2 -fopenmp", "CXXFLAGS": "-std=c++17 -fopenmp"}`,
		"par": `{"CC": "gcc", "CXX": "g++", "CFLAGS": "-O2 -fopenmp", "CXXFLAGS": "-std=c++17 -fopenmp"}`,
	} {
		s.parse([]byte(s.read(configs+mode+"_settings.json"))).want("%s", want)
	}
	if out := s.shell(configs + "compile.sh || echo code $?"); !strings.Contains(out, "compile.sh has not been configured yet") || !strings.Contains(out, "code 1") {
		t.Errorf("the placeholder gives %q", out)
	}

	before := s.tree(configs)
	s.do("initialize_discopop_directory", args{"cflags": "-O3"}).want(`{"already_initialized": true, "created_files": "-", "warning": "~not used", "next_step": "*"}`)
	if s.tree(configs) != before {
		t.Error("an initialized project was changed")
	}
	s.must(os.Remove(s.path(configs + "hd_settings.json")))
	s.do("initialize_discopop_directory", nil).want(`{"created_files": ["~hd_settings"], "skipped_files": ["*", "*", "*", "*"]}`)
}

func TestEachAnswerNamesTheMissingSetUpStep(t *testing.T) {
	s := newScene(t)
	s.do("get_project_status", nil).want(`{"initialized": false, "compile_script_configured": false, "configurations": [], "pipeline": "-", "next_step": "~initialize_"}`)
	s.do("get_configurations", nil).want(`{"compile_script": null, "validation_compile_script": null, "configurations": [], "settings": {"seq": "-"}, "next_step": "~initialize_"}`)
	s.do("get_execution_results", nil).want(`{"num_runs": 0, "num_failed": 0, "execution_results": {}, "next_step": "~gather_data"}`)
	s.do("initialize_discopop_directory", args{"reset": true}).want(`{"reset": true, "next_step": "~initialize_"}`)
	s.call("set_compile_script", args{"script_body": "make"}).refused("not initialized", "initialize_")
	s.call("create_execution_configuration", args{"config_name": "a", "script_body": "./a"}).refused("not initialized", "initialize_")
	s.call("gather_data", args{"config_name": "a"}).refused("not initialized", "initialize_")
	if s.exists(".discopop") {
		t.Fatal("a call made .discopop before initialization")
	}

	s.do("initialize_discopop_directory", nil)
	s.do("get_project_status", nil).want(`{"initialized": true, "compile_script_configured": false, "pipeline": "-", "next_step": "~set_compile_script"}`)
	s.do("get_configurations", nil).want(`{"settings": {"seq": {"CC": "clang", "CXX": "clang++", "CFLAGS": "", "CXXFLAGS": ""}, "dp": {"CC": "discopop_cc"}}}`)
	s.do("set_compile_script", args{"script_body": "make"}).want(`{"next_step": "~create_execution_configuration"}`)
	s.do("get_project_status", nil).want(`{"compile_script_configured": true, "next_step": "~create_execution_configuration"}`)
	s.do("create_execution_configuration", args{"config_name": "a", "script_body": "./a"}).want(`{"next_step": "~gather_data"}`)
	s.do("get_configurations", nil).want(`{"next_step": "-"}`)
	s.do("get_project_status", nil).want(`{
		"configurations": ["a"], "suggestions": "-", "hotspot_results": false, "applied_suggestions": [], "auto_tuning": "-", "next_step": "~gather_data",
		"pipeline": {"hotspot_detection": %[1]s, "instrumentation": %[1]s, "profiling": %[1]s, "pattern_detection": %[1]s, "patch_generation": %[1]s}}`,
		`{"done": false, "at": "-"}`)
	s.call("gather_data", args{"config_name": "b"}).refused(`no configuration "b"`, "Use one of a,")
	s.call("gather_data", args{"config_name": "a", "hotspot_config_names": []string{"a", "b"}}).refused(`no configuration "b"`, "Use one of a,")
	for _, action := range []string{"list", "clear", "load", "apply", "rollback"} {
		s.patches(action, "0").refused("no suggestions", "gather_data")
	}
}

func TestScriptsAreSavedAndShown(t *testing.T) {
	s := newScene(t)
	s.do("initialize_discopop_directory", nil)
	s.do("set_compile_script", args{"script_body": "echo shared\r\n"}).
		want(`{"path": %q, "purpose": "execute", "config_name": "-", "applies_to": "-"}`, s.path(configs+"compile.sh"))
	if out := s.shell(configs + "compile.sh"); out != "shared\n" {
		t.Errorf("the script prints %q", out)
	}
	s.do("create_execution_configuration", args{"config_name": "plain", "script_body": "\n #!/bin/sh\n./a"}).
		want(`{"config_name": "plain", "path": %q, "validate_script_path": "-"}`, s.path(configs+"plain/execute.sh"))
	s.do("create_execution_configuration", args{"config_name": "checked", "script_body": "./old", "validate_script_body": "./check"}).
		want(`{"validate_script_path": %q}`, s.path(configs+"checked/validate.sh"))
	s.configure("checked", "./new")
	s.do("set_compile_script", args{"script_body": "own", "config_name": "checked"}).want(`{"config_name": "checked", "path": "~checked/compile.sh$"}`)
	s.do("set_compile_script", args{"script_body": "checker", "purpose": "validate"}).
		want(`{"purpose": "validate", "path": "~configs/compile_validate.sh$", "applies_to": {"used_by": ["checked"], "ignored_for": ["plain"]}}`)
	s.do("set_compile_script", args{"script_body": "own checker", "purpose": "validate", "config_name": "checked"}).
		want(`{"applies_to": {"used_by": ["checked"], "ignored_for": []}}`)
	s.must(os.Mkdir(s.path(configs+"empty"), 0o755))

	s.do("get_configurations", args{"project_path": "./my project"}).want(`{
		"project_path": "./my project", "compile_script": "#!/bin/bash\necho shared\n", "validation_compile_script": "#!/bin/bash\nchecker", "configurations": [
		{"name": "checked", "execute_script": "#!/bin/bash\n./new", "compile_script_override": "#!/bin/bash\nown",
			"validate_script": "#!/bin/bash\n./check", "validation_compile_script": "#!/bin/bash\nown checker"},
		{"name": "empty", "execute_script": null},
		{"name": "plain", "execute_script": "\n #!/bin/sh\n./a", "compile_script_override": null, "validate_script": null, "validation_compile_script": null}]}`)
	s.do("get_project_status", nil).want(`{"configurations": ["checked", "plain"]}`)

	s.call("set_compile_script", args{"script_body": "x", "config_name": "missing"}).refused("no configuration", "create_execution_configuration")
	s.call("set_compile_script", args{"script_body": " \n"}).refused("empty", ".")
	for _, name := range []string{"", ".hidden", "a/b", "compile.sh"} {
		s.call("create_execution_configuration", args{"config_name": name, "script_body": "x"}).refused("config_name|taken", ".")
	}
	s.setBuild(strings.Repeat("echo long\n", 30_000))
	s.do("get_configurations", nil).want(`{"truncated": true, "message": "~cut"}`)
}

func TestDeletingAConfigurationKeepsItsResults(t *testing.T) {
	s := gathered(t)
	s.do("delete_execution_configuration", args{"config_name": "small"}).want(`{"config_name": "small", "deleted": %q, "next_step": "*"}`, s.path(configs+"small"))
	s.do("get_project_status", nil).want(`{"configurations": ["large"], "suggestions": "+", "pipeline": {"profiling": {"stale": false}}}`)
	s.do("get_execution_results", args{"config_name": "small"}).want(`{"num_runs": "+"}`)
	s.call("delete_execution_configuration", args{"config_name": "small"}).refused("no configuration", "large")
	s.must(os.Symlink("large", s.path(configs+"link")))
	s.call("delete_execution_configuration", args{"config_name": "link"}).refused("symbolic link", ".")
	if s.exists(configs+"small") || !s.exists(configs+"large/execute.sh") {
		t.Error("the wrong files were deleted")
	}
}

func TestResetRollsBackAndKeepsOnlyTheSetUp(t *testing.T) {
	s := gathered(t)
	s.patches("apply", s.slow, s.sum)
	s.edit("work.c", "reduction", "schedule(static) reduction")
	edited, before := s.read("work.c"), s.tree(configs)
	s.write(".discopop/project/reports/old.html", "")
	s.do("initialize_discopop_directory", args{"reset": true}).
		want(`{"reset": true, "message": "*", "rolled_back_suggestions": [%q], "warning": "~Suggestions %s could not", "next_step": "~gather_data"}`, s.slow, s.sum)
	if s.wantFile("work.c", edited); strings.Contains(s.read("main.c"), "#pragma") || s.tree(configs) != before {
		t.Error("main.c is still patched, or the scripts changed")
	}
	if left := strings.Fields(s.shell("ls .discopop; ls .discopop/mcp_server")); strings.Join(left, " ") != "mcp_server project log.txt" || s.exists(".discopop/project/reports") {
		t.Errorf(".discopop still holds %q, or reports", left)
	}
	s.do("get_execution_results", nil).want(`{"num_runs": 0}`)
	s.do("get_project_status", nil).want(`{"suggestions": "-", "hotspot_results": false, "applied_suggestions": []}`)
}
