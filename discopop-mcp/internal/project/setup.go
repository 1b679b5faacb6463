package project

import (
	"cmp"
	"os"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Commands say how to build and run a program. An empty one leaves what the project has.
type Commands struct {
	Build, Run string
	// CC and CXX are the compilers of the timed builds.
	CC, CXX string
}

// SetUp initializes the project if need be, and writes commands into a configuration.
// A new configuration without a build of its own takes that of the default one.
func (p *Project) SetUp(config string, commands Commands) error {
	if err := CheckName(config); err != nil {
		return err
	}
	if commands.Run == "" && p.Script(config, ExecuteScript) == nil {
		return fault.Newf("there is no command that runs the program").Next(`Pass run, such as "./prog 1000".`)
	}
	if _, err := p.Config(config); err != nil && commands.Build == "" && !p.HasSharedBuild() {
		other, _ := p.DefaultConfig() // Without one there is no script.
		build := p.Script(other, CompileScript)
		if other == "" || build == nil {
			return fault.Newf("there is no command that builds the program").Next(`Pass build, such as "make" or "$CC -O2 main.c -o prog".`)
		}
		commands.Build = *build
	}
	if _, _, err := p.Initialize(Compilers{}); err != nil {
		return err
	}
	// The run comes last, since it is what makes a directory a configuration.
	for _, script := range [][2]string{{CompileScript, commands.Build}, {ExecuteScript, commands.Run}} {
		if script[1] == "" {
			continue
		}
		if _, err := p.SaveScript(config, script[0], script[1]); err != nil {
			return err
		}
	}
	return p.useCompilers(commands.CC, commands.CXX)
}

func (p *Project) useCompilers(cc, cxx string) error {
	if cc == "" && cxx == "" {
		return nil
	}
	for _, mode := range []Mode{Sequential, Parallel} {
		settings, err := p.Settings(mode)
		if err != nil {
			return err
		}
		settings["CC"], settings["CXX"] = cmp.Or(cc, settings["CC"]), cmp.Or(cxx, settings["CXX"])
		if err := WriteJSON(p.configs(string(mode)), settings); err != nil {
			return err
		}
	}
	return nil
}

// DefaultConfig is the configuration that was sampled last, or else the only one.
func (p *Project) DefaultConfig() (string, error) {
	if record := p.Record(SampleStage); record != nil && len(record.Configs) > 0 && p.CheckConfig(record.Configs[0]) == nil {
		return record.Configs[0], nil
	}
	switch names := p.ConfigNames(); len(names) {
	case 0:
		return "", fault.Newf("the project has no configuration").Next("Call profile_program with build and run.")
	case 1:
		return names[0], nil
	default:
		return "", fault.Newf("the project has several configurations").Next("Pass config_name: one of %s.", strings.Join(names, ", "))
	}
}

// SourceStage is the stage whose copy of the sources the suggestions refer to.
// gather_data removes samples of other sources, so samples that are there are the newer.
func (p *Project) SourceStage() Stage {
	sampled := p.Record(SampleStage)
	if sampled == nil || !sampled.Complete {
		return ProfilerStage
	}
	// DiscoPoP's own tools know nothing of the samples, and leave no record.
	if info, err := os.Stat(p.Path(string(ProfilerStage))); err == nil && p.Record(ProfilerStage) == nil && info.ModTime().After(ModTime(p.recordPath(SampleStage))) {
		return ProfilerStage
	}
	return SampleStage
}
