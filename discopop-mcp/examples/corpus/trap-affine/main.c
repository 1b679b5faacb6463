// x = x*0.5 + 1 looks like a sum.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double *a = malloc(n * sizeof *a), x = 0;
  for (int i = 0; i < n; i++) { // serial
    a[i] = pow(i + 1.5, 0.3) * sin(i) * cos(i * 0.7);
    x = x * 0.5 + 1;
  }
  printf("x %.9g middle %.9g\n", x, a[n / 2]);
  return 0;
}
