// A product, written with the variable on the right and divided into as well.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double growth = 1;
  for (int i = 0; i < n; i++) {
    double rate = wave(i * 0.01) / n;
    if (rate > 0) growth = (1 + rate) * growth;
    else growth /= 1 - 0.5 * rate;
  }
  printf("growth %.7g\n", growth);
  return 0;
}
