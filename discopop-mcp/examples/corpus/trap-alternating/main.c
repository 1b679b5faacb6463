// s = term - s flips the sign of all earlier terms.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double s = 0;
  for (int i = 0; i < n; i++) { // serial
    double term = log1p(i) * (2 + sin(i)) / cbrt(i + 1.0);
    s = term - s;
  }
  printf("series %.9g\n", s);
  return 0;
}
