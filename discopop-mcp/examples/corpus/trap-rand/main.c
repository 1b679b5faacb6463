// rand() keeps its state inside the C library.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *draw = malloc(n * sizeof *draw);
  srand(7);
  for (int i = 0; i < n; i++) { // serial
    double u = (rand() + 1.0) / (RAND_MAX + 2.0);
    draw[i] = (int)(1000 * pow(-log(u), 0.7) * erf(u));
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ draw[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
