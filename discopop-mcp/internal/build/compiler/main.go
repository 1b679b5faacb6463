package compiler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// The first error is at the start of a compiler's messages.
const keptErrorBytes = 4000

// Intercept acts as the compiler and exits, if this process was started under one of the driver's names.
func Intercept() {
	name := filepath.Base(os.Args[0])
	cc, cxx := names()
	if name == patchGenerator {
		syscall.Exit(prepareForOverview())
	}
	if !slices.Contains(cc, name) && !slices.Contains(cxx, name) && !isNamedTool(name) {
		return
	}
	code, err := drive(name, os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: error: %v\n", name, err)
		code = 1
	}
	syscall.Exit(code) // os.Exit sleeps for a second under the race detector.
}

// prepareForOverview makes what the explorer's last step expects its patch generator to have left.
func prepareForOverview() int {
	if errors.Join(os.MkdirAll("patch_generator", 0o755), project.WriteFile("patch_applicator/applied_suggestions.json", []byte(`{"applied": []}`), 0o644)) != nil {
		return 1
	}
	return 0
}

func drive(name string, args []string) (int, error) {
	if err := leavePath(); err != nil {
		return 0, err
	}
	var config Config
	configured := json.Unmarshal([]byte(os.Getenv(configVariable)), &config) == nil
	switch {
	case name == strip && slices.Contains(config.Drop, "-s"):
		return 0, nil
	case name == strip || !configured && isNamedTool(name):
		return exitCode(command([]string{name}, args).Run())
	case !configured:
		return 0, errors.New("this build was left configured by an interrupted gather_data; any call of discopop-mcp on the project repairs it")
	}
	compiler, isCXX := config.resolve(name)
	// DiscoPoP knows the project's code by its path, so the compiler must see the real one.
	dir, err := syscall.Getwd()
	if err != nil {
		return 0, err
	}
	if err := os.Setenv("PWD", dir); err != nil {
		return 0, err
	}
	in := parse(args, dir)
	if config.Lenient {
		// Flags in the compiler's name can be refused too.
		compiler, args = compiler[:1], slices.Concat(compiler[1:], args)
	}
	call := Call{Dir: dir, Args: args, CXX: isCXX, Clang: IsClang(compiler), Sources: in.sources, Output: in.output, Linked: in.links}
	if in.isProbe() {
		err := attempt(&call, compiler, nil, config.Lenient, func(cmd *exec.Cmd) (int, error) { return exitCode(cmd.Run()) })
		return call.Code, err
	}
	if config.Flavor == Profile || config.Flavor == Hotspot {
		call.Args = throughRoot(args, config.Root)
	}
	if call.Strayed = config.strayed(in, dir); call.Strayed != "" {
		call.Code = 1
		return 0, errors.Join(fmt.Errorf("%s is outside the trial's copy of the project", call.Strayed), config.log(call))
	}
	call.Args = slices.DeleteFunc(call.Args, func(arg string) bool { return slices.Contains(config.Drop, arg) })
	err = attempt(&call, compiler, config.flags(in), true, func(cmd *exec.Cmd) (int, error) { return config.compile(cmd, compiler, call) })
	if err != nil {
		return 0, err
	}
	return call.Code, config.log(call)
}

// attempt makes a call and notes how it ended. With retry, it is repeated without the flags that
// clang refused; a build system's test of a flag must get the true answer instead.
func attempt(call *Call, compiler, flags []string, retry bool, run func(*exec.Cmd) (int, error)) (err error) {
	for {
		var messages bytes.Buffer
		cmd := command(compiler, slices.Concat(call.Args, flags))
		cmd.Stderr = &messages
		if call.Code, err = run(cmd); err != nil {
			return err
		}
		if accepted := WithoutRefused(call.Args, messages.String()); retry && call.Code != 0 && len(accepted) < len(call.Args) {
			call.Refused = append(call.Refused, slices.DeleteFunc(slices.Clone(call.Args), func(arg string) bool { return slices.Contains(accepted, arg) })...)
			call.Args = accepted
			continue
		}
		if call.Code != 0 {
			call.Errors = string(messages.Bytes()[:min(messages.Len(), keptErrorBytes)])
		}
		_, err = messages.WriteTo(os.Stderr)
		return err
	}
}

func command(compiler, args []string) *exec.Cmd {
	// The script's supervisor stops this process and its children together.
	cmd := exec.CommandContext(context.Background(), compiler[0], slices.Concat(compiler[1:], args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, err
}

// strayed returns a path by which a trial's build would read or write the user's own tree.
func (c Config) strayed(in invocation, dir string) string {
	if c.Protected == "" {
		return ""
	}
	for _, path := range slices.Concat(in.sources, in.objects, in.includes, []string{in.output, dir}) {
		_, inCopy := project.Within(c.Root, path)
		if rel, protected := project.Within(c.Protected, path); protected && !inCopy && !isUnder(project.DirName, rel) {
			return path
		}
	}
	return ""
}

func isUnder(dir, path string) bool {
	_, inside := project.Within(dir, path)
	return inside
}

// flags come after the script's own, so they win. The instrumented builds' are
// those of DiscoPoP's wrapper scripts, which lose the exit code, pick the newest
// clang rather than the passes' own, and give linker flags to a mere compile.
func (c Config) flags(in invocation) []string {
	var compile, link []string
	loadPass := func(name string) []string {
		pass := filepath.Join(c.Libs, name+".so")
		if runtime.GOOS == "darwin" && !project.Exists(pass) {
			pass = filepath.Join(c.Libs, name+".dylib")
		}
		return []string{"-w", "-g", "-O0", "-fno-lto", "-fno-discard-value-names", "-Xclang", "-load", "-Xclang", pass, "-Xclang", "-fpass-plugin=" + pass}
	}
	runtimeLibs := []string{"-lpthread", "-lstdc++", "-lm"}
	switch c.Flavor {
	case Profile:
		entry := "__dp_init"
		if runtime.GOOS == "darwin" {
			entry = "_" + entry
		}
		compile = append(loadPass("LLVMDiscoPoP"), "-fPIC")
		link = append([]string{"-L" + c.Libs, "-Xlinker", "-u", "-Xlinker", entry, "-lDiscoPoP_RT"}, runtimeLibs...)
	case Hotspot:
		compile = loadPass("LLVMHotspotDetection")
		link = append([]string{"-L" + c.Libs, "-lHotspotDetection_RT"}, runtimeLibs...)
		if runtime.GOOS == "linux" {
			// The runtime is set up only in main, and crashes in a constructor that runs earlier.
			link = append(link, "-Wl,-init,__hotspot_detection_init")
		}
	case Plain:
		compile = []string{"-fopenmp"}
	}
	if c.Lenient {
		compile = append(compile, Quiet...)
	}
	if compile = append(compile, c.Compile...); !in.links {
		return compile
	}
	more := c.Link
	if !in.shared {
		more = slices.Concat(more, c.LinkProgram)
	}
	if len(more) > 0 {
		link = append(link, "-x", "none") // An earlier -x would claim our object as source.
	}
	return slices.Concat(compile, link, more)
}

func (c Config) compile(cmd *exec.Cmd, compiler []string, call Call) (int, error) {
	if c.Flavor != Profile && c.Flavor != Hotspot || len(call.Sources) == 0 {
		return exitCode(cmd.Run())
	}
	tree := make(chan []byte, 1)
	go func() {
		defer close(tree)
		if c.Flavor == Profile {
			tree <- dumpSyntax(compiler, call, c.Root)
		}
	}()
	// The passes number things through shared files, which `make -j` would garble.
	lock := flock.New(c.Log + ".lock")
	if err := lock.Lock(); err != nil {
		return 0, err
	}
	defer lock.Close()
	code, err := exitCode(cmd.Run())
	if dump := <-tree; code == 0 && err == nil && dump != nil {
		err = appendTo(filepath.Join(c.Profiler, "ast_dump.json"), dump)
	}
	return code, err
}

func (c Config) log(call Call) error {
	line, err := json.Marshal(call)
	if err != nil {
		return err
	}
	return appendTo(c.Log, append(line, '\n'))
}

func appendTo(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
