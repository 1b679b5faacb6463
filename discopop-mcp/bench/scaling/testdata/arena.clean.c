#include <stdio.h>
#include <stdlib.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

int main(void) {
  unsigned long total = 0;
  #pragma omp parallel for reduction(+:total)
  for (int i = 0; i < 3000000; i++) {
    unsigned long *volatile scratch = malloc(2000);
    scratch[i % 250] = mix(i, 20);
    total += scratch[i % 250];
    free(scratch);
  }
  printf("%lu\n", total);
}
