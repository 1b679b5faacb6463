// The last residual and the index of the last sign change are used after the loop.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double residual = 0, sum = 0;
  int crossing = -1;
  for (int i = 0; i < n; i++) {
    double here = wave(i * 0.7), next = wave(i * 0.7 + 0.7);
    residual = next - here;
    if (here * next < 0) crossing = i;
    sum += fabs(residual);
  }
  printf("sum %.8g, last residual %.9g, last crossing %d\n", sum, residual, crossing);
  return 0;
}
