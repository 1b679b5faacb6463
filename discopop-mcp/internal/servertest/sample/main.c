#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

/* Creates the file $WITNESS if this is a plain build that has started threads. */
static void leave_witness(void) {
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
  return;
#endif
#endif
  static char text[8192];
  FILE *status = getenv("WITNESS") ? fopen("/proc/self/status", "r") : NULL;
  if (!status || !fread(text, 1, sizeof text - 1, status) || strstr(text, "Threads:\t1\n")) return;
  FILE *witness = fopen(getenv("WITNESS"), "w");
  if (witness) fclose(witness);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 50;
  double *values = (double *)malloc(n * sizeof(double));
  for (int i = 0; i < n; i++) {
    values[i] = sin(i * 0.5) * log(i + 2.0);
  }
  damp(values, n);
  printf("%.9g %.9g\n", values[n / 3], values[n - 1]);
  leave_witness();
  return 0;
}
