// A sum whose partial values are stored.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  long *offset = malloc(n * sizeof *offset), total = 0;
  for (int i = 0; i < n; i++) { // serial
    total += (long)(8 * exp(sin(i * 0.9)) + hypot(i % 13, cos(i)));
    offset[i] = total;
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ offset[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
