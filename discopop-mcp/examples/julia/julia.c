// Draws a Julia set in the terminal.
//
//   cc -O2 julia.c -o julia && ./julia [COLUMNS [SAMPLES]]
//
// Each character averages SAMPLES x SAMPLES points, so the picture stays small
// while the work grows.
#include <stdio.h>
#include <stdlib.h>

enum { MAX_STEPS = 200 };

// The number of steps of z = z*z + c that z stays near the origin.
static int orbit_length(double re, double im) {
  int steps = 0;
  while (steps < MAX_STEPS && re * re + im * im < 4) {
    double next = re * re - im * im - 0.8;
    im = 2 * re * im + 0.156;
    re = next;
    steps++;
  }
  return steps;
}

static int cell_brightness(double left, double top, double width, int samples) {
  int total = 0;
  for (int i = 0; i < samples; i++) {
    for (int j = 0; j < samples; j++) {
      // A character is twice as tall as it is wide.
      total += orbit_length(left + width * (j + 0.5) / samples, top - 2 * width * (i + 0.5) / samples);
    }
  }
  return total / (samples * samples);
}

static void render(int *brightness, int rows, int columns, int samples) {
  double width = 3.2 / columns;
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column++) {
      brightness[row * columns + column] = cell_brightness(column * width - 1.6, (rows - 2 * row) * width, width, samples);
    }
  }
}

static void print_picture(const int *brightness, int rows, int columns) {
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column++) {
      putchar(" .:-=+*#%@"[brightness[row * columns + column] * 9 / MAX_STEPS]);
    }
    putchar('\n');
  }
}

int main(int argc, char **argv) {
  int columns = argc > 1 ? atoi(argv[1]) : 78;
  int samples = argc > 2 ? atoi(argv[2]) : 40;
  if (columns < 8 || columns > 1000 || samples < 1 || samples > 1000) {
    fprintf(stderr, "usage: julia [COLUMNS (8 to 1000) [SAMPLES (1 to 1000)]]\n");
    return 2;
  }
  int rows = columns / 7 * 2;
  int *brightness = malloc(rows * columns * sizeof *brightness);
  if (!brightness) return 1;
  render(brightness, rows, columns, samples);
  print_picture(brightness, rows, columns);
  free(brightness);
  return 0;
}
