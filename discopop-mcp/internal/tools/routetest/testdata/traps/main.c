/* Loops that no plain pragma makes right. A comment names each. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 60

long counted(long x);
long calls(void);

long a[N], drawn[N], scattered[N], mapped[N], words[N];
int idx[N];
double samples[N];

static void shift(void) {
  for (int i = 0; i < N - 1; i++) { // shift
    a[i] = a[i + 1] + 1;
  }
}

static void scatter(void) {
  for (int i = 0; i < N; i++) { // scatter
    scattered[idx[i]] = i;
  }
}

static double smallest(void) {
  double x = 1e30;
  for (int i = 0; i < N; i++) { // fmin
    x = fmin(x, samples[i]);
  }
  return x;
}

static double halve(void) {
  double x = 0;
  for (int i = 0; i < N; i++) { // recurrence
    x = x * 0.5 + 1;
  }
  return x;
}

static void print(void) {
  for (int i = 0; i < N; i++) { // print
    printf("%d %ld %ld %ld %ld %ld\n", i, a[i], scattered[i], mapped[i], drawn[i], words[i]);
  }
}

static void count(void) {
  for (int i = 0; i < N; i++) { // static counter
    mapped[i] = counted(i);
  }
}

static void draw(void) {
  for (int i = 0; i < N; i++) { // rand
    drawn[i] = rand() % 1000;
  }
}

static void split(void) {
  for (int i = 0; i < N; i++) { // strtok
    char text[] = "one three";
    strtok(text, " ");
    char *second = strtok(NULL, " ");
    words[i] = second ? strlen(second) : 0;
  }
}

int main(void) {
  for (int i = 0; i < N; i++) {
    a[i] = i * i % 17;
    idx[i] = i % 7;
    samples[i] = 2 + sin(i);
  }
  shift();
  scatter();
  count();
  draw();
  split();
  print();
  printf("%g %g %ld\n", smallest(), halve(), calls());
  return 0;
}
