// A comment after a loop's header holds its coverage and the kinds of its dependences, with their distances.
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 64
#define loop for (;;)
#define cleanup free
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define BOTH(i, j) FOR(i, N) FOR(j, N)

struct odd { char c[3]; };
struct __attribute__((packed)) tight { char c; double d; };
double a[N + 8], b[N], grid[N][N], scratch[4];
char bytes[N + 1];
struct odd odds[N + 1];
struct tight tights[N];
int order[N];
atomic_int hits;
static int calls;
jmp_buf out;

__attribute__((noinline)) static void fill(double *to, int i) { to[i % 2] = to[1 - i % 2] = i; }
static double inlined(int i) { double own[2]; fill(own, i); return own[i % 2]; }
__attribute__((noinline)) static double called(int i) { double own[2]; fill(own, i); return own[i % 2]; }
__attribute__((noinline)) static void count(void) { calls++; }

static void tick(int signal) { order[0]++; }

static int tree(int depth) {
  int sums[2] = {0};
  for (int i = 0; i < 2; i++) sums[i] = depth ? tree(depth - 1) : 1; // sampled
  return sums[0] + sums[1];
}

static void with_alloca(int n) {
  double *p = alloca(n * sizeof *p);
  fill(p, 0);
  for (int i = 0; i < N; i++) fill(p, i); // complete WAW1
  b[0] = p[n - 1];
}

int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) order[i] = i / 2; // complete
  for (int i = 0; i < N; i++) a[i + 3] = a[i] + 1; // complete RAW3
  for (int i = 0; i < N; i++) a[i] = a[i] + a[i + 1]; // complete WAR1
  for (int i = 0; i < N; i++) b[order[i]] = i; // complete WAW1
  for (int i = 0; i < N; i++) bytes[i] = i; // complete
  for (int i = 0; i < N; i++) tights[i].d += i; // complete
  for (int i = 0; i < N; i++) odds[i + 1] = odds[i]; // complete RAW1
  for (int i = 1; i < N; i++) // complete RAW1
    for (int j = 0; j < N; j++) grid[i][j] = grid[i - 1][j]; // complete
  for (int i = 0; i < N; i++) // complete
#pragma unroll 2
    for (int j = 1; j < N; j++) grid[i][j] += grid[i][j - 1]; // complete RAW1

  // The stack and the heap are used again, and carry nothing.
  for (int i = 0; i < N; i++) { double own[2]; fill(own, i); b[i] = own[0] + inlined(i) + called(i); } // complete
  for (int i = 0; i < N; i++) { double *p = malloc(16); fill(p, i); p = realloc(p, 4096); fill(p, i); b[i] = *p; free(p); } // complete
  double local[8] = {0}, *alias = local;
  for (int i = 0; i < N; i++) alias[order[i] % 8] += 1; // complete RAW1 WAW1
  for (int i = 0; i < N; i++) { fill(scratch, i); b[i] = scratch[0]; } // complete WAR1 WAW1
  with_alloca(argc + 1);

  for (int i = 0; i < N; i++) count(); // complete RAW1 WAW1
  for (int i = 0; i < N; i++) hits++; // complete WAW1
  for (int i = 0; i < N; i++) memset(grid[i], 0, sizeof grid[i]); // complete
  for (int i = 2; i < N; i++) memcpy(grid[i], grid[i - 2], sizeof grid[i] * argc); // complete RAW2

  signal(SIGUSR1, tick);
  for (int i = 0; i < N; i++) raise(SIGUSR1); // complete

  int k = 0;
  while (k < N) { if (++k == 9) break; else continue; } // complete
  do b[k--] = 1; while (k); // complete
  if (argc > 5) loop ; // not_run
  else FOR(i, N) b[i] = 2; // complete
  BOTH(i, j) grid[i][j] = 1; // not_run
  for (int i = 0; ; i++) if (i == 5) goto done; // complete
done:
  if (argc > 5) goto inside;
  for (k = 0; k < 3; k++) { inside: b[k] = 0; } // not_run
  switch (argc) case 1: for (k = 0; k < 3; k++) switch (k) { case 1: b[k] = 1; } // complete
  for (volatile int round = 0; round < 2; round++) if (!setjmp(out))
    for (int i = 0; i < N; i++) { b[i] = i; if (i == 3) longjmp(out, 1); } // sampled
#pragma omp parallel for
  for (int i = 0; i < N; i++) a[i + 1] = a[i]; // complete RAW1
  printf("%d %g %d\n", tree(4), local[1], calls);
  for (int i = 0; ; i++) if (i == 5) exit(3); // complete
}
