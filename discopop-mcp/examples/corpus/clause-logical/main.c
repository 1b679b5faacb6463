// Whether all samples pass one test, and whether any passes another.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  int bounded = 1, peaked = 0;
  for (int i = 0; i < n; i++) {
    double y = wave(i * 0.01);
    bounded = bounded && y < 20;
    peaked = peaked || y > 11;
  }
  printf("bounded %d, peaked %d\n", bounded, peaked);
  return 0;
}
