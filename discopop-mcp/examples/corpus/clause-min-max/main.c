// The lowest and highest value of a function: one through fmin, one through an if.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double low = 1e9, high = -1e9;
  for (int i = 0; i < n; i++) {
    double y = wave(i * 0.01);
    low = fmin(low, y);
    if (y > high) high = y;
  }
  printf("from %.9g to %.9g\n", low, high);
  return 0;
}
