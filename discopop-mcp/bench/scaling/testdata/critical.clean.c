#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

int main(void) {
  unsigned long total = 0;
  #pragma omp parallel for reduction(+:total)
  for (int i = 0; i < 1000000; i++) {
    unsigned long value = mix(i, 150) % 1000;
    total += value;
  }
  printf("%lu\n", total);
}
