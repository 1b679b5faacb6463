#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

enum { N = 100000 };
static unsigned long keys[N], hashes[N];

int main(void) {
  for (int i = 0; i < N; i++) { // serial_code, fixable
    keys[i] = mix(i, 1200);
  }
  #pragma omp parallel for
  for (int i = 0; i < N; i++) hashes[i] = mix(keys[N - 1 - i], 1200);
  printf("%lu\n", hashes[N / 2]);
}
