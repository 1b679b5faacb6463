#include <stdio.h>

enum { N = 40 };
static long m[N][N], e[N], h[N];

static void inner_level(int n) {
  for (int r = 0; r < n; r++) {
    #pragma omp parallel for // short_regions: outer_region if_clause if_clause merged_regions
    for (int c = 0; c < n; c++) m[r][c] = r * c;
  }
}

static void time_loop(int steps) {
  int t;
  long energy = 0;
  for (t = 0; t < steps; t++) {
    #pragma omp parallel for shared(e, h) // short_regions: merged_regions merged_regions
    for (int i = 1; i < N; i++) e[i] += (h[i - 1] - h[i]) % 5;
    #pragma omp parallel for reduction(+:energy)
    for (int i = 0; i < N - 1; i++) energy += h[i] += (e[i] - e[i + 1]) % 3;
    long pulse = energy % 7;
    e[0] = pulse + t;
  }
}

static void stops_early(void) {
  for (int t = 0; t < 9; t++) {
    #pragma omp parallel for // short_regions:
    for (int i = 0; i < N; i++) e[i] += t;
    if (e[3] > 20) break;
  }
}

static void declares_for_the_loop(void) {
  for (int t = 0; t < 9; t++) {
    long step = e[0] % 4;
    #pragma omp parallel for // short_regions:
    for (int i = 0; i < N; i++) e[i] += step;
  }
}

static void range(int from, int to) {
  #pragma omp parallel for // short_regions: if_clause if_clause
  for (int i = from + 1; i < to; i++) h[i]++;
}

static void removable(void) {
  long x;
  #pragma omp parallel for private(x) // slower: removed_pragma
  for (int i = 0; i < N; i++) x = e[i] % 9, h[i] += x * x;
}

static void private_is_read_later(void) {
  long x = 5;
  #pragma omp parallel for private(x) // slower:
  for (int i = 0; i < N; i++) x = e[i] % 9, h[i] += x * x;
  h[0] += x;
}

int main(void) {
  inner_level(N), time_loop(0), time_loop(7), stops_early(), declares_for_the_loop(), range(2, 9), removable(), private_is_read_later();
  for (int i = 0; i < N; i++) printf("%ld %ld %ld\n", m[i][N - 1 - i], e[i], h[i]);
}
