// A right loop next to a wrong one that would gain too.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20;
  double *field = malloc(n * sizeof *field), level = 0;
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += atan2(i + 1.0, j + 1.0);
    field[i] = sum;
  }
  for (int k = 0; k < n * n / 5; k++) { // serial
    double sample = cbrt(field[k % n] + k);
    level = level * 0.75 + sample;
  }
  printf("level %.9g\n", level);
  return 0;
}
