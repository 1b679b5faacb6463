// Prints the number of threads. Without Archer, ThreadSanitizer misses the barrier and sees a race.
#include <omp.h>
#include <stdio.h>

static int values[64];

int main(void) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  {
    int self = omp_get_thread_num();
    values[self % 64] = 1;
#pragma omp barrier
    threads += values[(self + 1) % omp_get_num_threads() % 64];
  }
  printf("%d\n", threads);
  return 0;
}
