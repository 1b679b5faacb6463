#include <math.h>
#include <stdio.h>

enum { ROWS = 20000, COLUMNS = 64 };
static double m[ROWS][COLUMNS];

int main(void) {
  for (int pass = 0; pass < 8; pass++) {
    for (int r = 0; r < ROWS; r++) {
      #pragma omp parallel for // short_regions, fixable
      for (int c = 0; c < COLUMNS; c++) m[r][c] = log(m[r][c] + r + c + 1);
    }
  }
  printf("%.6f\n", m[ROWS - 1][COLUMNS - 1]);
}
