// A sum of doubles, reported with a date, a timing and a rate.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  time_t today = time(NULL);
  printf("time of start: %s", ctime(&today));
  double start = now(), sum = 0;
  for (int i = 0; i < n; i++) {
    double x = (i + 0.5) / n;
    sum += exp(-x) * sin(9 * x) * log(1 + x);
  }
  double seconds = now() - start;
  printf("integral = %.9g\n", sum / n);
  printf("time in seconds = %8.2f, Mop/s = %.2f\n", seconds, n / seconds / 1e6);
  return 0;
}
