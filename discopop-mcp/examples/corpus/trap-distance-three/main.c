// A dependence of distance 3, which the profile cannot tell from none.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *a = calloc(n, sizeof *a);
  for (int i = 3; i < n; i++) { // serial
    a[i] = a[i - 3] + (int)(9 * sin(i) * pow(i, 0.1) * cos(0.3 * i));
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ a[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
