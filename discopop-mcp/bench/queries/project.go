package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A project is a generated C program. Its profile grows in step with its kernels.
type project struct {
	root    string
	kernels int
}

// kernel has a nest, a stencil, a recurrence, a sum, a call and a global.
const kernel = `static double total%[1]d;

static double damp%[1]d(double v)
{
    return v > 100 ? v / 2 : v;
}

static void kernel%[1]d(double *a, double *b, int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i * n + j] = damp%[1]d(b[i] + j + %[1]d);
    for (int i = 1; i < n - 1; i++)
        b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
    for (int i = 1; i < n; i++)
        b[i] = b[i - 1] / 2 + b[i];
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += b[i];
    total%[1]d = sum;
}

`

const header = "#include <stdio.h>\n#include <stdlib.h>\n\n"

func (p project) source() string {
	var text, calls strings.Builder
	text.WriteString(header)
	for i := range p.kernels {
		fmt.Fprintf(&text, kernel, i)
		fmt.Fprintf(&calls, "    kernel%[1]d(a, b, n);\n    printf(\"%%g\\n\", total%[1]d);\n", i)
	}
	fmt.Fprintf(&text, `int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    double *a = calloc(n * n, sizeof *a), *b = calloc(n, sizeof *b);
%s    return 0;
}
`, calls.String())
	return text.String()
}

// gather sets the project up afresh, and returns how long gather_data took.
func (p project) gather(ctx context.Context, s server) (took time.Duration, err error) {
	if err := errors.Join(os.RemoveAll(p.root), os.Mkdir(p.root, 0o700), os.WriteFile(p.file(), []byte(p.source()), 0o600)); err != nil {
		return 0, err
	}
	calls := []call{
		p.call("initialize_discopop_directory", "success", arguments{}),
		p.call("set_compile_script", "success", arguments{"script_body": "$CC $CFLAGS main.c -o prog -lm\n"}),
	}
	for name, size := range map[string]string{"small": "12", "medium": "100", "large": "300"} {
		calls = append(calls, p.call("create_execution_configuration", "success", arguments{"config_name": name, "script_body": "./prog " + size + "\n"}))
	}
	calls = append(calls, p.call("gather_data", "suggestions_found", arguments{"config_name": "small", "hotspot_config_names": []string{"medium", "large"}}))
	err = s.with(ctx, func(c *session) error {
		for _, next := range calls {
			if took, err = c.call(ctx, next); err != nil {
				return err
			}
		}
		return nil
	})
	return took, err
}

func (p project) file() string { return filepath.Join(p.root, "main.c") }

func (p project) call(tool, expected string, args arguments) call {
	args["project_path"] = p.root
	return call{tool, args, expected}
}

// queries asks about the first kernel.
func (p project) queries() []call {
	start := strings.Count(header, "\n") + 1
	end := start + strings.Count(kernel, "\n") - 1
	return []call{
		p.call("get_data_dependencies", "RAW", arguments{"file_path": p.file(), "start_line": start, "end_line": end}),
		p.call("get_project_status", "pattern_detection", arguments{}),
		p.call("get_side_effects", "total0", arguments{"function": "kernel0"}),
		p.call("explain_parallelization", "rejected", arguments{"file_path": p.file(), "start_line": start, "end_line": end}),
		p.call("get_hotspots", "max_runtime", arguments{}),
		p.call("get_parallelization_patches", "#pragma omp", arguments{}),
	}
}

func (p project) profileBytes() (total int64) {
	files, _ := filepath.Glob(filepath.Join(p.root, ".discopop", "profiler", "*.*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			total += info.Size()
		}
	}
	return total
}
