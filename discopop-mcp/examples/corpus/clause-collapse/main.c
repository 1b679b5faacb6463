// Three colour planes do not divide among two threads unless the rows are collapsed into them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double (*darkest)[n] = malloc(sizeof(double[3][n])), low = 1e9;
  for (int plane = 0; plane < 3; plane++)
    for (int y = 0; y < n; y++) {
      darkest[plane][y] = 1e9;
      for (int x = 0; x < n; x++) darkest[plane][y] = fmin(darkest[plane][y], wave(plane + y + 0.01 * x));
      low = fmin(low, darkest[plane][y]);
    }
  printf("%.9g %.9g\n", low, darkest[2][n / 2]);
  return 0;
}
