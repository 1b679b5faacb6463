// The lines must come out in order.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double zeta(double s, int terms) {
  double sum = 0;
  for (int k = terms; k > 0; k--) sum = nextafter(sum + pow(k, -s), 0);
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  for (int i = 0; i < n; i++) { // serial
    printf("zeta(%.2f) = %.9g\n", 2 + i * 0.01, zeta(2 + i * 0.01, 1 + n * n / 5));
  }
  return 0;
}
