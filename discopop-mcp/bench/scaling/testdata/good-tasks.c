#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

static unsigned long sum(int from, int to) {
  unsigned long left = 0, right = 0;
  if (to - from < 500) {
    for (int i = from; i < to; i++) left += mix(i, 1200);
    return left;
  }
  #pragma omp task shared(left)
  left = sum(from, (from + to) / 2);
  right = sum((from + to) / 2, to);
  #pragma omp taskwait
  return left + right;
}

int main(void) {
  #pragma omp parallel
  #pragma omp single
  printf("%lu\n", sum(0, 200000));
}
