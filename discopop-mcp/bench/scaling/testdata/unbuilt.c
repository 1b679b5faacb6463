#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

int main(void) {
  unsigned long total = 0;
  #pragma omp parallel for reduction(+:total) // built_without_openmp
  for (int i = 0; i < 200000; i++) total += mix(i, 1200);
  printf("%lu\n", total);
}
