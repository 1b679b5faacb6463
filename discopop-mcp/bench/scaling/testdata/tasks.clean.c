#include <stdio.h>

static long paths(int n) {
  long a, b;
  if (n < 2) return n;
  if (n < 20) return paths(n - 1) + paths(n - 2);
  #pragma omp task shared(a)
  a = paths(n - 1);
  b = paths(n - 2);
  #pragma omp taskwait
  return a + b;
}

int main(void) {
  #pragma omp parallel
  #pragma omp single
  printf("%ld\n", paths(30));
}
