// Each iteration fills a window that is declared outside the loop, and clears another with memset.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WIDTH 32

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double window[WIDTH], folded[4], total = 0;
  for (int i = 0; i < n; i++) {
    memset(folded, 0, sizeof folded);
    for (int k = 0; k < WIDTH; k++) window[k] = wave(i + 0.1 * k);
    for (int k = 0; k < WIDTH; k++) folded[k % 4] += window[k] * window[WIDTH - 1 - k];
    total += fabs(folded[0] - folded[3] * 0.5);
  }
  printf("total %.8g\n", total);
  return 0;
}
