// x = sin(x) + 1 looks like a sum.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double x = 0.1;
  for (int i = 0; i < n; i++) { // serial
    x = sin(x) + 1.0;
  }
  printf("fixed point %.9g\n", x);
  return 0;
}
