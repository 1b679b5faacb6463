// A comment that ends with the name of an array crashes the explorer.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double *rows = calloc(n, sizeof *rows);
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      rows[i] += wave(i + 0.01 * k); // one sum for each of the rows
  printf("%.9g %.9g\n", rows[0], rows[n - 1]);
  return 0;
}
