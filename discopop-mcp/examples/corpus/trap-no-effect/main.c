// The parallel loop dominates the profiled input and is nothing in the real one, so its pragma changes nothing.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 512 };
static double table[SIZE];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20;
  for (int i = 0; i < SIZE; i++) {
    table[i] = 1 + 0.5 * cos(i);
  }
  double x = 0;
  for (int i = 0; i < n; i++) { // serial
    x = sin(x * table[i % SIZE]) - 0.7;
  }
  printf("state %.9g\n", x);
  return 0;
}
