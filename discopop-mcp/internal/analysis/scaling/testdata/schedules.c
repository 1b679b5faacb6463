#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 500 };
static long a[N], b[N], grid[3][N];

static void plain(void) {
  long sum = 0;
  #pragma omp parallel for schedule(static, 1) \
      reduction(+:sum) // uneven_work: schedule schedule
  for (int i = 0; i < N; i++) sum += a[i] = i * i;
  b[0] = sum;
}

static void nest(int planes) {
  int i, j;
  #pragma omp parallel for private(j) // uneven_work: schedule schedule schedule collapse
  for (i = 0; i < planes; i++)
    for (j = 0; j < N; j++) grid[i][j] = i + j;
}

static void inner_recurrence(void) {
  #pragma omp parallel for // uneven_work: schedule schedule schedule
  for (int i = 0; i < 3; i++)
    for (int j = 1; j < N; j++) grid[i][j] += grid[i][j - 1];
}

static void triangle(void) {
  #pragma omp parallel for // uneven_work: schedule schedule schedule
  for (int i = 0; i < 3; i++)
    for (int j = i; j < N; j++) grid[i][j]++;
}

static void relies_on_static(void) {
  #pragma omp parallel
  {
    #pragma omp for schedule(static) nowait // uneven_work:
    for (int i = 0; i < N; i++) a[i]++;
    #pragma omp for schedule(static) // uneven_work:
    for (int i = 0; i < N; i++) b[i] += a[i];
  }
}

static void seed_for_each_thread(void) {
  unsigned seed = 1;
  #pragma omp parallel for firstprivate(seed) // uneven_work:
  for (int i = 0; i < N; i++) a[i] += rand_r(&seed) % 3;
}

static int lane(void) { return omp_get_thread_num(); }

static void asks_in_callee(void) {
  #pragma omp parallel for // uneven_work:
  for (int i = 0; i < N; i++) a[i] += lane();
}

#define PARALLEL_FOR _Pragma("omp parallel for")
static void from_a_macro(void) {
  PARALLEL_FOR // uneven_work:
  for (int i = 0; i < N; i++) a[i]++;
}

static void dealt_out(void) {
  #pragma omp parallel for schedule(dynamic) // small_chunks: schedule schedule
  for (int i = 0; i < N; i++) a[i]++;
}

int main(void) {
  plain(), nest(3), inner_recurrence(), triangle(), relies_on_static(), seed_for_each_thread(), asks_in_callee(), from_a_macro(), dealt_out();
  for (int i = 0; i < N; i++) printf("%ld %ld %ld\n", a[i], b[i], grid[i % 3][i]);
}
