#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

enum { N = 2000 };
static unsigned long field[N], edge[N];

int main(void) {
  #pragma omp parallel
  for (int step = 0; step < 100; step++) {
    #pragma omp for
    for (int i = 0; i < N; i++) field[i] = mix(edge[i] + i, 600);
    #pragma omp single // barrier
    for (int i = 0; i < N; i++) edge[i] = mix(field[N - 1 - i], 600);
  }
  printf("%lu\n", edge[5]);
}
