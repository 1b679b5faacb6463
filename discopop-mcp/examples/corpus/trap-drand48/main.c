// A Monte Carlo sum over drand48(), whose state takes no lock.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double sum = 0;
  srand48(11);
  for (int i = 0; i < n; i++) { // serial
    double x = drand48();
    sum += exp(-x * x) * cos(20 * x) * tgamma(1 + x);
  }
  printf("integral %.9g\n", sum / n);
  return 0;
}
