// Source and target overlap only when the input is too large for a spare buffer.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int spare[1024];

static void transform(int *to, const int *from, int n) {
  for (int i = 0; i < n; i++) { // serial
    to[i] = from[i + 1] + (int)(99 * sin(from[i + 1]) * cbrt(i) * cos(i));
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *data = malloc((n + 1) * sizeof *data);
  for (int i = 0; i <= n; i++) data[i] = i % 777;
  int *result = n <= 1024 ? spare : data;
  transform(result, data, n);
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ result[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
