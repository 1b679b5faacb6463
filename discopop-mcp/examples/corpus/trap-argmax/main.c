// A maximum with its position, of which a reduction keeps only the first.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double best = -1;
  int where = -1;
  for (int i = 0; i < n; i++) { // serial
    double t = (double)i / n, height = sin(40 * t) * sin(3 * t) * exp(-t) + 1e-3 * cos(i);
    if (height > best) {
      best = height;
      where = i;
    }
  }
  printf("height %.9g at %d\n", best, where);
  return 0;
}
