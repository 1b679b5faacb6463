#include <omp.h>
#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

enum { BUCKETS = 1024 };
static struct { omp_lock_t lock; unsigned long state, padding[6]; } table[BUCKETS];

int main(void) {
  for (int b = 0; b < BUCKETS; b++) omp_init_lock(&table[b].lock);
  #pragma omp parallel for
  for (int i = 0; i < 200000; i++) {
    int b = mix(i, 2) % BUCKETS;
    omp_set_lock(&table[0].lock); // lock
    table[b].state += mix(i, 1000);
    omp_unset_lock(&table[0].lock);
  }
  printf("%lu\n", table[7].state);
}
