// The only parallel loop is too short to pay for its threads.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double x[16], next[16];
  for (int k = 0; k < 16; k++) x[k] = 0.03 * (k + 1);
  for (int step = 0; step < n; step++) { // serial
    for (int k = 0; k < 16; k++) next[k] = 3.2 * x[k] * (1 - x[k]);
    for (int k = 0; k < 16; k++) x[k] = 0.9 * next[k] + 0.1 * next[(k + 1) % 16];
  }
  printf("state %.9g %.9g\n", x[0], x[9]);
  return 0;
}
