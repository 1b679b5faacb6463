// Sparse matrix times vector, with indirect reads, in a serial iteration.
#include <stdio.h>
#include <stdlib.h>

enum { LINKS = 24 };

static void spread(double *next, const double *rank, const int *from, int n) {
  for (int page = 0; page < n; page++) {
    double sum = 0;
    for (int k = 0; k < LINKS; k++) sum += rank[from[page * LINKS + k]];
    next[page] = 0.01 * (page % 7) + 0.99 * sum / LINKS;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 24;
  int *from = malloc(n * LINKS * sizeof *from);
  double *rank = calloc(n, sizeof *rank), *next = calloc(n, sizeof *next);
  for (int i = 0; i < n * LINKS; i++) from[i] = (i / LINKS + i * 40503L % 509) % n;
  for (int round = 0; round < 2 + n / 40; round++) { // serial
    spread(next, rank, from, n);
    spread(rank, next, from, n);
  }
  printf("ranks %.9g %.9g\n", rank[0], rank[n / 2]);
  return 0;
}
