package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

const (
	functionsInUnit = 50
	function        = `double step%[1]d(double *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double x = a[i] * %[1]d + 1;
    if (x > n)
      x = sqrt(x);
    sum += x / (i + 1);
  }
  return sum + (n > 1 ? %[2]s : 0);
}
`
	driver = `int main(void) {
  static double a[64], out[1 << 20];
  for (int i = 0; i < 64; i++) a[i] = i;
  for (int i = 0; i < 1 << 20; i++) out[i] = step0(a, 32 + i % 32);
  printf("%g\n", out[12345]);
}
`
	makefile = "CFLAGS = -O2\nprogram: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) $^ -o $@ -lm\n"
)

// generate writes a project in which every function calls one of the next unit. Only the first few run,
// but the hot loop can reach every unit, so all of them are read: the worst case.
func generate(dir string, lines int) error {
	units := max(lines/(functionsInUnit*strings.Count(function, "\n")), 1)
	const includes = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
	files := map[string]string{"Makefile": makefile, "main.c": includes + "double step0(double *, int);\n" + driver}
	for unit := range units {
		var text strings.Builder
		text.WriteString(includes)
		for i := unit * functionsInUnit; i < (unit+1)*functionsInUnit; i++ {
			call := "1"
			if unit+1 < units {
				fmt.Fprintf(&text, "double step%d(double *, int); ", i+functionsInUnit)
				call = fmt.Sprintf("step%d(a, n / 2)", i+functionsInUnit)
			}
			fmt.Fprintf(&text, function, i, call)
		}
		files[fmt.Sprintf("unit%d.c", unit)] = text.String()
	}
	for name, text := range files {
		if err := project.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
