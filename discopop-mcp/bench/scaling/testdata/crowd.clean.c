#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

enum { N = 4096 };
static unsigned long cells[N];

int main(void) {
  for (int step = 0; step < 2000; step++) {
    #pragma omp parallel for
    for (int i = 0; i < N; i++) cells[i] = mix(cells[i] + i, 30);
  }
  printf("%lu\n", cells[9]);
}
