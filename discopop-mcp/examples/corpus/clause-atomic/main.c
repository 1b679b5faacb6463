// A callee tallies into a table of unknown size, which only atomic updates can share.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

static void tally(long *table, int slots, double x) {
  double y = wave(x) + wave(x + 0.1) + wave(x + 0.2) + wave(x + 0.3) + wave(x + 0.4);
  table[(long)(fabs(y) * slots) % slots] += 1;
}

static void sample(long *table, int slots, int n) {
  for (int i = 0; i < n; i++) tally(table, slots, i * 0.01);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  int slots = n / 8 + 1;
  long *table = calloc(slots, sizeof *table), moment = 0;
  sample(table, slots, n);
  for (int s = 0; s < slots; s++) moment += s * table[s] * table[s];
  printf("moment %ld\n", moment);
  return 0;
}
