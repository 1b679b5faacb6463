#include <stdio.h>

static long paths(int n) {
  long a, b;
  if (n < 2) return n;
  #pragma omp task shared(a) // small_tasks
  a = paths(n - 1);
  b = paths(n - 2);
  #pragma omp taskwait // small_tasks
  return a + b;
}

int main(void) {
  #pragma omp parallel
  #pragma omp single
  printf("%ld\n", paths(30));
}
