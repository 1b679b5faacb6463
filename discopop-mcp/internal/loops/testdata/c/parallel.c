#include "common.h"
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double total, peak;
static int verbose, bins[5];
static int *heap_bins;
struct stats { double sum; int count; double cells[N]; };
struct point { double x, y; };

static double twice(double x) { double t[2] = {x, x}; t[1] += t[0]; return t[1]; }
static void put(double *v, int i, double x) { v[i] = x; }
static void add(double *sum, double x) { *sum += x; }
static int larger(int x, int y) { if (x > y) return x; return y; }
static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static void independent(int n, double (*op)(double)) {
  for (int i = 0; i < n; i++) // parallel
    a[i] = b[i] * 2;
  for (int i = 0; i < n; i++) // parallel
    a[i] += b[i + 1] + b[i + 3];
  for (int i = n - 1; i >= 0; i--) // parallel
    b[i] = sqrt(a[i] * a[i]);
  for (int i = 0; i < n; i += 2) // parallel
    a[i] = a[i + 1];
  for (int i = 0; i < n / 2; i++) // parallel
    a[2 * i + 1] = a[2 * i];
  for (int i = 0; i < N / 2; i++) // parallel
    a[i] = a[i + N / 2];
  for (int i = 0; i < n; i++) // parallel
    a[perm[i]] = i;
  for (int i = 0; i < n; i++) // parallel
    b[i] = a[idx[i]];
  show("maps", 0);
  for (int i = 0; i < n; i++) // parallel
    a[i] = twice(b[i]);
  for (int i = 0; i < n; i++) // parallel
    put(b, i, a[i]);
  for (int i = 0; i < n; i++) // parallel
    a[i] = far_square(a[i]);
  for (int i = 0; i < n; i++) // parallel
    b[i] = op(b[i]);
  for (int i = 0; i < 9; i++) // parallel
    a[i] = fib(i);
  for (double *p = a; p < a + n; p++) // parallel
    *p += 1;
  show("calls", 0);
  for (int i = 0; i < n; i++) { // parallel
    if (b[i] < 0)
      continue;
    assert(a[i] > 0);
    if (a[i] > 1e9) {
      fprintf(stderr, "too large: %d\n", i);
      exit(1);
    }
    switch (idx[i]) {
    case 0: a[i] = 1; break;
    default: a[i] = 2; break;
    }
  }
  for (int i = 0; i < n; i++) { // parallel
    double *t = malloc(4 * sizeof *t);
    memset(t, 0, 4 * sizeof *t);
    for (int k = 0; k < 8; k++)
      t[k % 4] += a[i] + k;
    b[i] = t[1];
    free(t);
  }
  for (int i = 0; i < n; i++) { // parallel
    int k = 0;
    while (1) {
      if (k * k > a[i])
        break;
      k++;
    }
    a[i] = k;
  }
  for (int i = 1; i < n; i++) // parallel
    if (i % 2)
      b[i] = b[i - 1];
  for (int i = 0; i < n / 2; i++) { // parallel
    double t = a[i];
    a[i] = a[n - 1 - i];
    a[n - 1 - i] = t;
  }
  for (int i = 0; i < n; i++) { // parallel if(!verbose)
    a[i] *= 2;
    if (verbose)
      printf("%d\n", i);
  }
  show("control", 0);
}

static void nests(int n, int m) {
  int i, j, k;
  double *flat = &grid[0][0];
  for (i = 0; i < n; i++) // parallel private(j)
    for (j = 1; j < m; j++) // blocked flow_dependence:grid
      grid[i][j] += grid[i][j - 1];
  for (i = 1; i < n; i++) // blocked flow_dependence:grid
    for (j = 0; j < m; j++) // parallel
      grid[i][j] += grid[i - 1][j] / 8;
  for (i = 3; i < n; i++) // blocked flow_dependence:grid
    for (j = 0; j < m - 1; j++) // parallel
      grid[i][j] = grid[i - 3][j + 1];
  for (i = 0; i < n; i++) // parallel private(j)
    for (j = 3; j < m; j++) // blocked flow_dependence:grid
      grid[i][j] = grid[i][j - 3] + 1;
  for (int step = 0, from = 0; step < 5; step++, from = 1 - from)
    for (j = 1; j < m - 1; j++) // parallel
      grid[1 - from][j] = (grid[from][j - 1] + grid[from][j] + grid[from][j + 1]) / 4;
  show("levels", 0);
  for (i = 0; i < m; i++) // parallel private(j, k)
    for (j = i; j < m; j++) {
      grid[i][j] = 0;
      for (k = 0; k < n; k++)
        grid[i][j] += a[k] * b[j];
      grid[j][i] = grid[i][j];
    }
  for (i = 0; i < n; i++) // parallel private(j)
    for (j = 0; j < m; j++)
      flat[i * m + j] *= 2;
  for (i = 0; i < n; i++) { // parallel
    double *row = flat + i * m;
    for (int c = 0; c < m; c++)
      *row++ += c;
  }
  for (i = 0; i < n; i += 8) // parallel private(j)
    for (j = i; j < i + 8; j++)
      a[j] += 1;
  for (int y = 0; y < n; y++) for (int x = 0; x < m; x++) grid[y][x] += x; // parallel
  for (int plane = 0; plane < 3; plane++) // parallel private(j)
    for (j = 0; j < m; j++)
      grid[plane][j] = plane + j;
  show("nests", 0);
}

static void reductions(int n, struct stats *s, double *out) {
  double sum = 1, product = 1, low = 99, high = -99;
  int count = 0, all = 1, any = 0, found = 0, most = 0;
  unsigned bits = 0, mask = ~0u, parity = 0;
  for (int i = 0; i < n; i++) // parallel reduction(+:sum)
    sum = a[i] + sum - b[i];
  for (int i = 0; i < n; i++) // parallel reduction(*:product)
    product *= idx[i] ? 2 : 0.5;
  for (int i = 0; i < n; i++) // parallel reduction(min:low)
    low = fmin(low, b[i]);
  for (int i = 0; i < n; i++) // parallel reduction(max:high)
    if (a[i] > high)
      high = a[i];
  for (int i = 0; i < n; i++) // parallel reduction(min:low)
    low = -a[i] < low ? -a[i] : low;
  for (int i = 0; i < n; i++) // parallel reduction(max:peak)
    peak = MAX(peak, a[i] * b[i]);
  for (int i = 0; i < n; i++) // parallel reduction(max:most)
    most = larger(most, idx[i]);
  for (int i = 0; i < n; i++) // parallel reduction(+:count, total)
    if (b[i] > 0) {
      count++;
      total -= b[i];
    }
  for (int i = 0; i < n; i++) { // parallel reduction(&&:all) reduction(||:any)
    all = all && a[i] > 0;
    any = any || b[i] > 7;
  }
  for (int i = 0; i < n; i++) { // parallel reduction(|:bits) reduction(&:mask) reduction(^:parity)
    bits |= 1u << idx[i];
    mask &= ~(2u << idx[i]);
    parity ^= i * i;
  }
  for (int i = 0; i < n; i++) // parallel reduction(||:found)
    if (b[i] == 8)
      found = 1;
  for (int i = 0; i < n; i++) // parallel reduction(+:sum)
    add(&sum, a[i]);
  static long seen;
  for (int i = 0; i < n; i++) // parallel reduction(+:seen)
    seen += idx[i];
  show("scalars", sum + product + low + high + peak + count + total + all + any + found + most + bits + mask + parity + seen);
  for (int i = 0; i < n; i++) { // parallel reduction(+:sum_local, count_sum)
    s->sum += a[i];
    s->count++;
    s->cells[i] = b[i];
  }
  if (n > 0)
    for (int i = 0; i < n; i++) // parallel reduction(max:out_max)
      *out = MAX(*out, b[i]); // the largest
  for (int i = 0; i < n; i++) // parallel
    b[i] = far_counted(a[i]);
  long check = 5;
  for (int i = 0; i < n; i++) // parallel reduction(+:check)
    check = (check + i * i) % 101;
  show("modulo", check);
  show("indirect", s->sum + s->count + s->cells[3] + *out + far_calls());
}

static void histograms(int n, int *given) {
  int *counts = calloc(5, sizeof(int));
  double tops[5] = {0};
  heap_bins = calloc(5, sizeof(int));
  for (int i = 0; i < n; i++) // parallel reduction(+:bins)
    bins[idx[i]]++;
  for (int i = 0; i < n; i++) // parallel reduction(+:counts[:5])
    counts[idx[i]] += 2;
  for (int i = 0; i < n; i++) // parallel reduction(+:heap_bins_data[:5])
    heap_bins[idx[i]] += i;
  for (int i = 0; i < n; i++) // parallel
    given[idx[i]]++;
  for (int i = 0; i < n; i++) // parallel reduction(+:given[:4])
    given[i % 4]++;
  for (int i = 0; i < n; i++) // parallel reduction(max:tops)
    tops[idx[i]] = fmax(tops[idx[i]], a[i]);
  for (int i = 0; i < n; i++) // parallel reduction(+:b)
    for (int j = 0; j < M; j++)
      b[j] += grid[i][j];
  show("histograms", bins[1] + 10 * counts[2] + 100 * heap_bins[1] + 1000 * given[1] + tops[2]);
  free(counts);
}

static void bytes(const unsigned char *text, int n, int *table, int declared[M]) {
  for (int i = 0; i < n; i++) // parallel reduction(+:table[:256], declared[:M])
    table[text[i]]++, declared[idx[i]]++;
  show("bytes", table['a'] + 10 * declared[1]);
}

static int compare(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

static void windows(int n) {
  int window[4], level[N];
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < n; i++) { // parallel firstprivate(window)
      int k = 0;
      for (int j = 0; j < 4; j++)
        window[k++] = (i * j + round) % 5;
      qsort(window, 4, sizeof *window, compare);
      a[i] += window[2];
    }
  for (int start = 0; start < n; start++) { // parallel private(level)
    memset(level, 0, sizeof level);
    level[start] = 1;
    for (int at = start; !level[perm[at]]; at = perm[at])
      level[perm[at]] = level[at] + 1;
    b[start] = level[1];
  }
  int distinct[8];
  for (int i = 0; i < n; i++) { // parallel firstprivate(distinct)
    int count = 0;
    for (int j = 0; j < 8; j++) {
      int known = 0;
      for (int k = 0; k < count; k++)
        known |= distinct[k] == (i * j) % 5;
      if (!known)
        distinct[count++] = (i * j) % 5;
    }
    a[i] += count;
  }
  show("windows", 0);
}

static void sharing(int n, double *work) {
  double t, last = 0, scratch[M], padded[M + 1], sums[M], filled[M];
  struct point p;
  int i, at = -1, next = 0;
  for (i = 0; i < n; i++) { // parallel private(t)
    t = a[i] * 2;
    b[i] = t * t;
  }
  for (i = 0; i < n; i++) { // parallel private(t)
    if (b[i] > 50)
      t = 1;
    else
      t = 2;
    a[i] += t;
  }
  for (i = 0; i < n; i++) { // parallel lastprivate(last)
    last = a[i] + i;
    b[i] = last;
  }
  for (i = 0; i < n; i++) // parallel reduction(max:at)
    if (idx[i] == 2)
      at = i;
  for (i = 0; i < n; i++) // parallel lastprivate(i)
    a[i]++;
  show("scalars", last + 100 * at + 1000 * i);
  for (i = 0; i < n; i++) { // parallel private(scratch)
    for (int j = 0; j < M; j++)
      scratch[j] = grid[i][j] + 1;
    for (int j = 0; j < M; j++)
      a[i] += scratch[j] * j;
  }
  padded[M] = 5;
  for (i = 0; i < n; i++) { // parallel firstprivate(padded)
    for (int j = 0; j < M; j++)
      padded[j] = grid[i][j];
    for (int j = 0; j < M; j++)
      b[i] += padded[j + 1];
  }
  for (i = 0; i < n; i++) { // parallel private(sums)
    memset(sums, 0, sizeof sums);
    for (int j = 0; j < M; j++)
      sums[j / 2] += grid[i][j];
    a[i] += sums[2];
  }
  for (i = 0; i < n; i++) { // parallel firstprivate(filled)
    far_fill(filled, M, a[i]);
    b[i] += filled[3];
  }
  for (i = 0; i < n; i++) { // parallel private(work_private)
    for (int j = 0; j < M; j++)
      work[j] = grid[i][j] * a[i];
    for (int j = 0; j < M; j++)
      grid[i][j] = work[j] + 1;
  }
  for (i = 0; i < n; i++) { // parallel firstprivate(p)
    p.x = a[i];
    p.y = b[i];
    a[i] = p.x * p.y;
  }
  for (i = 0; i < n / 2; i++) { // parallel linear(next:2)
    b[next++] = a[i];
    b[next++] = -a[i];
  }
  double *cursor = b;
  for (i = 0; i < n; i++) // parallel linear(cursor)
    *cursor++ += a[i];
  struct point points[N];
  for (i = 0; i < n; i++) { // parallel firstprivate(p)
    p.x = i;
    p.y = b[i];
    points[i] = p;
  }
  for (i = 0; i < n; i++) { // parallel
    static int passes;
    passes++;
    if (i == n - 1)
      last = points[i].y;
  }
  for (i = 0; i < n; i++) { // parallel
    static _Thread_local double own;
    own = a[i] + 1;
    a[i] = own * own;
  }
  show("buffers", next + last);
}

void parallel_loops(void) {
  struct stats s = {0};
  static double work[M];
  double out = 0;
  int given[5] = {0};
  independent(N, twice);
  nests(N, M);
  reductions(N, &s, &out);
  histograms(N, given);
  static int table[256], declared[M];
  bytes((const unsigned char *)"abracadabra", 11, table, declared);
  windows(N);
  sharing(N, work);
}
