#include <omp.h>
#include <stdio.h>

enum { N = 500, MOST = 64 };
static long sums[MOST], seen;
static struct tally { long count, sum; } tallies[MOST];
static struct padded { long sum; char padding[56]; } padded[MOST];
static long wide[MOST][8], spaced[MOST * 8];

static void before_a_barrier(void) {
  #pragma omp parallel
  {
    int id = omp_get_thread_num();
    #pragma omp for
    for (int i = 0; i < N; i++)
      sums[id] += i; // false_sharing: local_accumulator
    #pragma omp single
    for (int t = 0; t < MOST; t++) seen += sums[t];
  }
}

static void number_in_the_body(void) {
  #pragma omp parallel for schedule(static) num_threads(3)
  for (int i = 0; i < N; i++) {
    const int thread = omp_get_thread_num();
    tallies[thread].sum += i; // false_sharing: local_accumulator
    if (i % 3) tallies[thread].count++;
  }
}

static void one_iteration_each(void) {
  #pragma omp parallel for
  for (int part = 0; part < 4; part++)
    for (int i = 0; i < N; i++)
      sums[part] += i % 7; // false_sharing: local_accumulator schedule schedule
}

static void worker(long *out, int id) {
  for (int i = 0; i < N; i++) {
    out[id] ^= i * 3; // false_sharing: local_accumulator
  }
}

static void returns_early(int id) {
  for (int i = 0; i < N; i++) {
    sums[id] += 2; // false_sharing:
    if (i == 99) return;
  }
}

static long peek(int id) { return sums[id]; }

static void callee_reads_it(int id) {
  for (int i = 0; i < N; i++) {
    sums[id] += peek(id) % 3; // false_sharing:
  }
}

static void callers(void) {
  #pragma omp parallel
  {
    int id = omp_get_thread_num();
    long own[MOST] = {0};
    worker(sums, id), returns_early(id), callee_reads_it(id);
    for (int i = 0; i < N; i++) {
      padded[id].sum += i; // no_slot:
      wide[id][0] += i; // no_slot:
      spaced[id * 8] += own[0]; // no_slot:
      own[id] += i; // no_slot:
    }
  }
}

static void long_blocks(void) {
  static long rows[N];
  #pragma omp parallel for
  for (int row = 0; row < N; row++)
    for (int i = 0; i < N; i++)
      rows[row] += i; // no_slot:
  seen += rows[1];
}

int main(void) {
  before_a_barrier(), number_in_the_body(), one_iteration_each(), callers(), long_blocks();
  for (int t = 0; t < 4; t++) printf("%ld %ld %ld %ld\n", seen, sums[t], tallies[t].count, tallies[t].sum);
}
