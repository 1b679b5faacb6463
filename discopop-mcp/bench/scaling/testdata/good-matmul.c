#include <stdio.h>

enum { N = 200 };
static double a[N][N], b[N][N], c[N][N];

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = (i + j) % 7, b[i][j] = (i * j) % 5;
  for (int round = 0; round < 200; round++) {
    #pragma omp parallel for
    for (int i = 0; i < N; i++)
      for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
  }
  printf("%.0f\n", c[17][23]);
}
