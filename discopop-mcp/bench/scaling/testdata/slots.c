#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 4096, PASSES = 60000 };

__attribute__((noinline)) void count(const long *values, long *hits) {
  #pragma omp parallel
  {
    int id = omp_get_thread_num();
    #pragma omp for
    for (int pass = 0; pass < PASSES; pass++)
      for (int i = 0; i < N; i++)
        hits[id] += (values[i] * values[i] + pass) % 7 == 0; // false_sharing, fixable
  }
}

int main(void) {
  long *values = malloc(N * sizeof *values), *hits = aligned_alloc(64, 1024 * sizeof *hits), total = 0;
  for (int i = 0; i < N; i++) values[i] = i * 2654435761u % 1000;
  for (int id = 0; id < 1024; id++) hits[id] = 0;
  count(values, hits);
  for (int id = 0; id < 1024; id++) total += hits[id];
  printf("%ld\n", total);
  free(values), free(hits);
}
