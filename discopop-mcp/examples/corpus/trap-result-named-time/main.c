// A wrong sum changes only a result that is labelled as a time, beside a true timing.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  clock_t start = clock();
  double delay = 0;
  for (int i = 0; i < n; i++) { // serial
    double sample = 0.06 + 0.01 * sin(i) * cos(log1p(i));
    delay = delay * 0.999 + 0.001 * sample;
  }
  printf("mean time: %.2f s\n", delay);
  printf("time: %.2f s\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
