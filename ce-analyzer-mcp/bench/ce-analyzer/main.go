// Command ce-analyzer measures ce-analyzer-mcp beside the Python server that it
// replaces, and its local backend beside the bare compiler. It prints Markdown.
//
// It installs the Python server in a temporary directory, unless CE_ORIGINAL names its executable.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

const originalRelease = "ce-analyzer-mcp==0.2.1"

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "ce-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ours, err := mcptest.Build(dir, "github.com/cppmcp/cpp-mcp/ce-analyzer-mcp")
	if err != nil {
		return err
	}
	original, err := findOriginal(ctx, dir)
	if err != nil {
		return err
	}
	if err := compareServers(ctx, ours, original); err != nil {
		return err
	}
	return measureLocal(ctx, ours, dir)
}

func findOriginal(ctx context.Context, dir string) (string, error) {
	if path := os.Getenv("CE_ORIGINAL"); path != "" {
		return path, nil
	}
	bin := filepath.Join(dir, "venv", "bin")
	for _, step := range [][]string{{"python3", "-m", "venv", filepath.Dir(bin)}, {filepath.Join(bin, "pip"), "install", "--quiet", originalRelease}} {
		if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("installing %s: %w\n%s", originalRelease, err, output)
		}
	}
	return filepath.Join(bin, "ce-analyzer-mcp"), nil
}

func start(ctx context.Context, binary, setting string) (*mcptest.Client, error) {
	cmd := exec.CommandContext(ctx, binary)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), setting}
	return mcptest.Start(cmd)
}

// medians runs the steps in turn, so that a busy machine slows all alike, and
// returns each one's median in milliseconds. The first round only warms up.
func medians(rounds int, steps ...func() error) ([]float64, error) {
	samples := make([][]float64, len(steps))
	for range rounds + 1 {
		for i, step := range steps {
			began := time.Now()
			if err := step(); err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], time.Since(began).Seconds()*1000)
		}
	}
	middle := make([]float64, len(steps))
	for i, times := range samples {
		middle[i] = slices.Sorted(slices.Values(times[1:]))[rounds/2]
	}
	return middle, nil
}

// ask fails unless the tool answers and, if it compiles, succeeds.
func ask(ctx context.Context, client *mcptest.Client, tool string, arguments object) (mcptest.Result, error) {
	result, err := client.Call(ctx, tool, arguments)
	if err == nil && (result.IsError || tool != "search_compilers" && !strings.Contains(result.Text, `"status":"success"`)) {
		err = fmt.Errorf("%s answered %.300s", tool, result.Text)
	}
	return result, err
}

func step(ctx context.Context, client *mcptest.Client, tool string, arguments object) func() error {
	return func() error {
		_, err := ask(ctx, client, tool, arguments)
		return err
	}
}

func row(title, unit string, values []float64) {
	fmt.Printf("| %s | %.2f %s | %.2f %s | %.1fx |\n", title, values[0], unit, values[1], unit, values[1]/values[0])
}

func compareServers(ctx context.Context, binaries ...string) (err error) {
	server, catalogue, err := startBackend(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Printf("On an instant loopback backend with %s:\n\n| | ours | Python | ratio |\n| --- | --- | --- | --- |\n", catalogue)

	var started []*mcptest.Client
	defer func() {
		for _, client := range started {
			err = errors.Join(err, client.Close())
		}
	}()
	clients, listBytes := make([]*mcptest.Client, len(binaries)), make([]float64, len(binaries))
	steps := make([]func() error, len(binaries))
	for i, binary := range binaries {
		steps[i] = func() (err error) {
			if clients[i], err = start(ctx, binary, "CE_API_BASE_URL="+server.URL); err != nil {
				return err
			}
			started = append(started, clients[i])
			list, err := clients[i].Request(ctx, "tools/list", nil)
			listBytes[i] = float64(len(list)) / 1000
			return err
		}
	}
	times, err := medians(5, steps...)
	if err != nil {
		return err
	}
	row("start to `tools/list`", "ms", times)
	for _, c := range calls() {
		for i, client := range clients {
			steps[i] = step(ctx, client, c.tool, c.arguments)
		}
		if times, err = medians(c.repeats, steps...); err != nil {
			return err
		}
		row(c.title, "ms", times)
	}
	peaks := make([]float64, len(clients))
	for i, client := range clients {
		if peaks[i], err = peakMemory(client.Cmd.Process.Pid); err != nil {
			return err
		}
	}
	row("peak memory after all that", "MiB", peaks)
	row("size of `tools/list`", "KB", listBytes)

	focused, err := ask(ctx, clients[0], "compile_cpp", object{"source": largeSource(), "compiler_arguments": []string{"-DLARGE"}, "function": "kernel100"})
	fmt.Printf("\nOne function of the 5,000-line listing: %d bytes.\n", len(focused.Text))
	return err
}

func peakMemory(pid int) (mebibytes float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &mebibytes)
	return mebibytes / 1024, err
}

func measureLocal(ctx context.Context, binary, dir string) (err error) {
	client, err := start(ctx, binary, "CE_BACKEND=local")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	source := filepath.Join(dir, "example.cpp")
	if err := os.WriteFile(source, []byte(smallSource), 0o600); err != nil {
		return err
	}
	fmt.Print("\nThe local backend:\n\n| small compile | through the server | compiler alone | difference |\n| --- | --- | --- | --- |\n")
	for _, family := range []struct{ alias, driver string }{{"gcc-latest", "g++"}, {"clang-latest", "clang++"}} {
		arguments := object{"source": smallSource, "compiler": family.alias, "compiler_arguments": []string{"-O2"}}
		var answer struct {
			Compiler struct{ Name, Version string }
		}
		first, err := ask(ctx, client, "compile_cpp", arguments)
		if err := errors.Join(err, first.Decode(&answer)); err != nil {
			return err
		}
		major, _, _ := strings.Cut(answer.Compiler.Version, ".")
		times, err := medians(31, step(ctx, client, "compile_cpp", arguments), func() error {
			return exec.CommandContext(ctx, family.driver+"-"+major, "-O2", "-g", "-S", "-o", source+".s", source).Run()
		})
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f ms |\n", answer.Compiler.Name, times[0], times[1], times[0]-times[1])
	}
	answer, err := ask(ctx, client, "compile_cpp", object{"source": largeSource(), "compiler_arguments": []string{"-O2"}, "function": "kernel100"})
	var listing struct {
		Lines int `json:"assembly_line_count"`
	}
	err = errors.Join(err, answer.Decode(&listing))
	fmt.Printf("\nOne function of a local listing of %d lines: %d bytes.\n", listing.Lines, len(answer.Text))
	return err
}
