// Sums behind a pointer and in a struct, which no reduction clause can name.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct moments { double first, second; };

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

static void measure(int n, double *area, struct moments *m) {
  for (int i = 0; i < n; i++) {
    double y = fabs(wave(i * 0.01));
    *area += y;
    m->first += y * i;
    m->second += y * y;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double area = 0;
  struct moments m = {0, 0};
  measure(n, &area, &m);
  printf("%.8g %.8g %.8g\n", area, m.first, m.second);
  return 0;
}
