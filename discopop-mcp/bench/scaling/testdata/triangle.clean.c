#include <math.h>
#include <stdio.h>

enum { N = 16000 };
static double x[N], energy[N];

int main(void) {
  for (int i = 0; i < N; i++) x[i] = sin(i);
  #pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < N; i++) {
    double e = 0;
    for (int j = 0; j < i; j++) e += 1 / sqrt(1 + (x[i] - x[j]) * (x[i] - x[j]));
    energy[i] = e;
  }
  printf("%.6f %.6f\n", energy[N / 2], energy[N - 1]);
}
