#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

int main(void) {
  unsigned long total = 0;
  mallopt(M_ARENA_MAX, 1);
  #pragma omp parallel for reduction(+:total)
  for (int i = 0; i < 3000000; i++) {
    unsigned long *volatile scratch = malloc(2000); // allocator
    scratch[i % 250] = mix(i, 20);
    total += scratch[i % 250];
    free(scratch); // allocator
  }
  printf("%lu\n", total);
}
