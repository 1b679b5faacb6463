// Loops whose truth is known by construction. A comment on a loop's line gives
// its clauses, or the kind and variable of each blocker that no clause solves.
#include "common.h"
#include <stdio.h>

double a[N + 16], b[N + 16], grid[N][M];
int idx[N], perm[N];
static int calls;

void reset(void) {
  for (int i = 0; i < N + 16; i++) {
    a[i] = (i * 7) % 11 + 1;
    b[i] = (i * 5) % 13 - 4;
  }
  for (int i = 0; i < N; i++) {
    idx[i] = (i * i + i / 3) % 5;
    perm[i] = (i * 7) % N;
    for (int j = 0; j < M; j++)
      grid[i][j] = (i + 3 * j) % 7;
  }
}

void show(const char *name, double value) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += (i + 1) * (a[i] + 3 * b[i] + grid[i][i % M]);
  printf("%s %.6f %.6f\n", name, value, sum);
  reset();
}

double far_square(double x) { return x * x; }
double far_counted(double x) {
  calls++;
  return x + 1;
}
int far_calls(void) { return calls; }
double far_next(double *seed) {
  *seed = (long)(*seed * 75 + 74) % 65537;
  return *seed;
}
void far_fill(double *buffer, int n, double x) {
  for (int k = 0; k < n; k++)
    buffer[k] = x + k;
}
void far_shift(double *v, int i) { v[i + 1] = v[i] * 0.5; }

int main(void) {
  reset();
  parallel_loops();
  blocked_loops();
  return 0;
}
