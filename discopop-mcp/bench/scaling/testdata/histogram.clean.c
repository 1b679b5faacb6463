#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

int main(void) {
  long bins[16] = {0};
  #pragma omp parallel for reduction(+:bins)
  for (int i = 0; i < 40000000; i++) {
    int bin = mix(i, 6) >> 60;
    bins[bin]++;
  }
  for (int bin = 0; bin < 16; bin++) printf("%ld\n", bins[bin]);
}
