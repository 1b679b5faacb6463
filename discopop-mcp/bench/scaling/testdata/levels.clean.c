#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void relax(double *v, int n) {
  #pragma omp parallel for if(n > 1000)
  for (int i = 0; i < n; i++) v[i] = sqrt(v[i] + i);
}

int main(void) {
  enum { FINE = 100000 };
  double *v = calloc(FINE, sizeof *v);
  for (int cycle = 0; cycle < 400; cycle++) {
    relax(v, FINE);
    for (int sweep = 0; sweep < 400; sweep++) relax(v, 8);
  }
  printf("%.6f %.6f\n", v[3], v[FINE - 1]);
  free(v);
}
