#include <stdio.h>
#include <stdlib.h>

#include "work.h"

/* Usage: prog ITEMS MICROSECONDS. Waiting runs in parallel even on a busy machine. */
int main(int argc, char **argv) {
  int n = atoi(argv[1]), pause = atoi(argv[2]);
  long *values = malloc(n * sizeof *values);
  for (int i = 0; i < n; i++) {
    values[i] = slowSquare(i, pause);
  }
  printf("total %ld\n", total(values, n));
  free(values);
  return 0;
}
