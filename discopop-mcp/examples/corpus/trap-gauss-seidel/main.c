// An in-place stencil, which still converges when its order is broken.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 10;
  double *u = calloc(n * n, sizeof *u), sum = 0;
  for (int j = 0; j < n; j++) u[j] = 100;
  for (int sweep = 0; sweep < 2 + n / 2; sweep++) { // serial
    for (int i = 1; i < n - 1; i++) { // serial
      for (int j = 1; j < n - 1; j++) { // serial
        u[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]) + 1e-3;
      }
    }
  }
  for (int i = 0; i < n * n; i++) sum += u[i];
  printf("heat %.9g\n", sum);
  return 0;
}
