// Sums into a file-static and a static local, and a maximum in a global.
#include <cmath>
#include <cstdio>
#include <cstdlib>

static double area;
double peak;

static double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

static long survey(int n) {
  static long positive;
  for (int i = 0; i < n; i++) {
    double y = wave(i * 0.01);
    area += std::fabs(y);
    peak = y > peak ? y : peak;
    positive += y > 0;
  }
  return positive;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  long positive = survey(n);
  std::printf("area %.8g, peak %.9g, %ld positive\n", area, peak, positive);
}
