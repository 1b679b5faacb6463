// A scalar set in only some iterations, where lastprivate takes the wrong one.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int last = -1;
  for (int i = 0; i < n; i++) {
    if (exp(-8.0 * i / n) * sin(i) * cos(i * 0.05) > 0.3) last = i;
  }
  printf("last swing at %d\n", last);
  return 0;
}
