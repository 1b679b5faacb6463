// An escape-time picture, written as a binary file.
#include <stdio.h>
#include <stdlib.h>

static int escape(double re, double im) {
  double x = 0, y = 0;
  int steps = 0;
  while (steps < 255 && x * x + y * y < 4) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
    steps++;
  }
  return steps;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 10;
  unsigned char *image = malloc(n * n);
  for (int row = 0; row < n; row++) {
    for (int column = 0; column < n; column++) {
      image[row * n + column] = (unsigned char)escape(2.6 * column / n - 2, 2.4 * row / n - 1.2);
    }
  }
  FILE *out = fopen("image.out", "wb");
  if (!out) return 1;
  fprintf(out, "P5 %d %d 255\n", n, n);
  fwrite(image, 1, n * n, out);
  if (fclose(out) != 0) return 1;
  return 0;
}
