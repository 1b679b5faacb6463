// A sum in single precision, whose last digits depend on the order.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20;
  float total = 0;
  for (int i = 0; i < n; i++) {
    float row = 0;
    for (int j = 0; j < n; j++) row += expf(-1e-3f * j) * logf(2.0f + i + j) * cosf(1e-4f * i);
    total += row;
  }
  printf("total %.3g\n", total);
  fprintf(stderr, "all digits: %f\n", total);
  return 0;
}
