// Kept elements move left within the same array.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *a = malloc(n * sizeof *a), kept = 0;
  for (int i = 0; i < n; i++) a[i] = i;
  for (int i = 0; i < n; i++) { // serial
    if (sin(a[i]) * cos(a[i] * 0.01) + erfc(a[i] % 3) > 0.2) {
      a[kept] = a[i];
      kept += 1;
    }
  }
  n = kept;
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ a[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
