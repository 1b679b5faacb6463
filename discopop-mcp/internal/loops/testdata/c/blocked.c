#include "common.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node { int value; struct node *next; };
static double spare;

static void pull(double *v, int i) { v[i] = v[i + 1]; }
static double via_global(double x) { spare = x * 2; return spare + 1; }
static int ticket(void) { static int next; return ++next; }
static void report(int i) { printf("%d ", i); }

static void distances(int n, int gap, double *to, const double *from) {
  for (int i = 1; i < n; i++) // blocked flow_dependence:a
    a[i] = a[i - 1] + 1;
  for (int i = 2; i < n; i++) // blocked flow_dependence:a
    a[i] += a[i - 2];
  for (int i = 3; i < n; i++) // blocked flow_dependence:a
    a[i] = a[i - 3] + 1;
  for (int i = 0; i < n; i++) // blocked flow_dependence:a
    a[i + 8] = a[i] + 1;
  for (int i = 0; i < n; i++) // blocked anti_dependence:a
    a[i] = a[i + 1] + 1;
  for (int i = 0; i < n; i++) // blocked anti_dependence:a
    a[i] = a[i + 3] + i;
  for (int i = 0; i < n; i++) // blocked anti_dependence:a
    a[i] = a[i] + a[i + 1];
  for (int i = n - 1; i > 0; i--) // blocked anti_dependence:a
    a[i] = a[i - 1];
  for (int i = 0; i < n; i++) { // blocked output_dependence:a
    a[i] = i;
    a[i + 1] = -i;
  }
  for (int i = 0; i < n; i++) { // blocked output_dependence:a
    a[i] = i;
    a[i + 6] = -i;
  }
  for (int i = 1; i < n; i++) { // blocked flow_dependence:a
    a[i] = i * 2;
    b[i] = a[i - 1];
  }
  for (int i = 0; i < n; i++) // blocked flow_dependence:b
    b[i + gap] = b[i] + 1;
  for (int i = 0; i < n; i++) // blocked flow_dependence:to
    to[i] = from[i] + 1;
  for (int i = 1; i < n; i++) // blocked flow_dependence:a
    a[i] = a[i / 2] + 1;
  for (int i = 0; i < n; i++) // blocked flow_dependence:a
    a[i] = a[n - 1 - i];
  for (int i = 0; i < n; i++) // blocked scatter:a
    a[idx[i]] = i;
  for (int pass = 0; pass < 5; pass++) // blocked last_value:to
    for (int i = 0; i < n; i++) // blocked scatter:to
      to[i % 6] = i;
  for (int i = 0; i < n; i++) // blocked anti_dependence:a
    pull(a, i);
  for (int i = 0; i < n; i++) // blocked flow_dependence:b
    far_shift(b, i);
  for (int i = 0; i < n; i++) // blocked anti_dependence:b
    for (int k = i + 1; k < n; k++)
      b[i] += b[k] / 16;
  for (int i = 1; i < n; i++) // blocked flow_dependence:grid
    memcpy(grid[i], grid[i - 1], sizeof grid[i]);
  show("distances", 0);
}

static void chains(int n) {
  double x = 1, running = 0, previous = 0, best = 0, seed = 7, held = 0;
  int kept = 0, where = 0, whole = 0, cursor[5] = {0, 4, 8, 12, 16};
  unsigned hash = 5381;
  for (int i = 0; i < n; i++) // blocked recurrence:x
    x = x * 0.5 + 1;
  for (int i = 0; i < n; i++) // blocked recurrence:x
    x = sin(x) + a[i];
  for (int i = 0; i < n; i++) // blocked recurrence:x
    x = a[i] - x;
  for (int i = 0; i < n; i++) { // blocked recurrence:x
    x += a[i];
    x *= 0.5;
  }
  for (int i = 0; i < n; i++) // blocked recurrence:whole
    whole += b[i] * 0.3;
  for (int i = 0; i < n; i++) { // blocked recurrence:running
    running += a[i];
    b[i] = running;
  }
  for (int i = 0; i < n; i++) { // blocked recurrence:previous
    b[i] = a[i] - previous;
    previous = a[i];
  }
  for (int i = 0; i < n; i++) { // blocked recurrence:held
    if (idx[i] == 0)
      held = a[i];
    b[i] = held;
  }
  for (int i = 0; i < n; i++) // blocked recurrence:best
    if (a[i] > best) {
      best = a[i];
      where = i;
    }
  for (int i = 0; i < n; i++) // blocked recurrence:hash
    hash = hash * 33 + idx[i];
  for (int i = 0; i < n; i++) // blocked scatter:kept
    if (a[i] > 5)
      b[kept++] = a[i];
  for (int i = 0; i < n; i++) // blocked scatter:cursor
    b[cursor[idx[i]]++] = i;
  for (int i = 0; i < n; i++) // blocked recurrence:seed
    a[i] = far_next(&seed);
  for (int i = 0; i < n; i++) // blocked recurrence:next
    a[i] = ticket();
  for (int i = 0; i < n; i++) // blocked shared_temporary:spare
    a[i] = via_global(b[i]);
  for (int i = 0; i < n; i++) // blocked scatter:kept
    if (a[i] < -1e9)
      b[kept++] = a[i];
  for (int i = 0; i < n; i++) { // blocked recurrence:own
    static _Thread_local double own;
    a[i] = own = own / 2 + i;
  }
  for (int i = 0; i < n; i++) // blocked last_value:held
    if (idx[i] == 1)
      held = b[i];
  int status = -1;
  for (int i = 0; i < n; i++) // blocked last_value:status
    if (idx[i] == 1)
      status = 0;
  show("held", held + status);
  show("chains", x + running + where + hash + kept + whole);
}

static int control(int n) {
  struct node third = {3, NULL}, second = {2, &third}, first = {1, &second};
  int i, j, end = 4;
  for (i = 0; i < n; i++) // blocked library_state:rand
    a[i] = rand() % 10;
  for (i = 0; i < 4; i++) // blocked input_output:printf
    printf("%g ", b[i]);
  for (i = 0; i < 4; i++) // blocked input_output:printf
    report(i);
  for (i = 0; i < n; i++) // blocked input_output:putchar
    if (i % 8 == 0)
      putchar('0' + i / 8);
  for (i = 0; i < n; i++) { // blocked early_exit:
    if (b[i] > 1e9)
      break;
    a[i] = b[i];
  }
  for (struct node *p = &first; p; p = p->next) // blocked loop_form:
    p->value++;
  for (i = 0, j = n - 1; i < j; i++, j--) // blocked loop_form:
    a[i] = b[j];
  for (i = 1; i < n; i *= 2) // blocked loop_form:
    a[i] = 0;
  for (i = 0; i < n; i++) // blocked loop_form:i
    if (idx[i] == 2)
      i++;
  for (i = 0; i < end; i++) // blocked loop_form:end recurrence:end
    if (i < 3)
      end++;
  i = 0;
  while (i < n) { // blocked loop_form:
    a[i] += 1;
    i++;
  }
  for (i = 1; i < n; i++) { // blocked flow_dependence:b input_output:printf library_state:rand
    b[i] = b[i - 1] + rand() % 2;
    printf("%g ", b[i]);
  }
  for (i = 0; i < n; i++) // blocked early_exit:
    if (idx[i] == 4)
      return i;
  return -1;
}

void blocked_loops(void) {
  distances(N, 2, b + 1, b);
  chains(N);
  show("control", control(N));
}
