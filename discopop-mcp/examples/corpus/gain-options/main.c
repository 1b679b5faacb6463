// Option prices by a pure function in another file.
#include <stdio.h>
#include <stdlib.h>

double call_price(double spot, double strike, double years);

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  double *price = malloc(n * sizeof *price), total = 0;
  for (int i = 0; i < n; i++) {
    price[i] = call_price(80 + i % 41, 90 + i % 23, 0.25 + i % 12 * 0.125);
  }
  for (int i = 0; i < n; i += 7) total += price[i];
  printf("book value %.9g\n", total);
  return 0;
}
