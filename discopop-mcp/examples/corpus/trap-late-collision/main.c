// Slots are distinct for the profiled size, and repeat for a larger one.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 4096 };
static unsigned table[SLOTS];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  for (int i = 0; i < n; i++) { // serial
    unsigned mark = (unsigned)(1000 * (2 + sin(i)) * pow(i, 0.2) * (2 + cos(i)));
    table[i % SLOTS] = table[i % SLOTS] * 31 + mark;
  }
  n = SLOTS;
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ table[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
