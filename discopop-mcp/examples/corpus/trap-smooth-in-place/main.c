// The read of a[i] hides from the profile that a[i+1] was read first.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *a = malloc((n + 1) * sizeof *a);
  for (int i = 0; i <= n; i++) a[i] = i % 251;
  for (int i = 0; i < n; i++) { // serial
    a[i] = a[i] + a[i + 1] + (int)(50 * atan(sin(i)) * log(i + 2.0));
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ a[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
