// A callee in another file counts its calls in a static.
#include <stdio.h>
#include <stdlib.h>

double evaluate(double x);
long evaluations(void);

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double *y = malloc(n * sizeof *y);
  for (int i = 0; i < n; i++) {
    y[i] = evaluate(i * 1e-3);
  }
  printf("last %.9g after %ld evaluations\n", y[n - 1], evaluations());
  return 0;
}
