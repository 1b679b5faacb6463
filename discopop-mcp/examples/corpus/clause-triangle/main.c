// A triangular nest with shared counters and `for (j = i; ...)`, whose uneven rows need a dynamic
// schedule.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double (*gram)[n] = malloc(sizeof(double[n][n])), trace = 0;
  int i, j, k;
  for (j = 0; j < n; j++) gram[j][j] = 1;
  for (i = 0; i < n; i++)
    for (j = i; j < n; j++) {
      gram[i][j] = 0;
      for (k = 0; k < n / 2; k++) gram[i][j] += sin(0.001 * (i + 1) * k + 0.002 * j);
      gram[j][i] = gram[i][j];
    }
  for (i = 0; i < n; i++) trace += gram[i][n - 1 - i];
  printf("trace %.8g\n", trace);
  return 0;
}
