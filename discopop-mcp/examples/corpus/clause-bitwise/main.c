// Three bitwise folds of quantized samples, each with the variable as the last operand.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  unsigned long seen = 0, always = ~0UL, parity = 0;
  for (int i = 0; i < n; i++) {
    unsigned long level = (unsigned long)(1000 * fabs(wave(i * 0.01)));
    seen = 1UL << level / 256 | seen;
    always = (level | 0xf0) & always;
    parity = level ^ parity;
  }
  printf("%lx %lx %lx\n", seen, always, parity);
  return 0;
}
