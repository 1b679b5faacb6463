// The hot loop is in a template in a header, and has two instances.
#include "extreme.hpp"
#include <cmath>
#include <cstdio>
#include <cstdlib>

static double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  double low = lowest<double>(n, [](int i) { return wave(i * 0.01); });
  long level = lowest<long>(n / 2, [](int i) { return std::lround(100 * wave(i * 0.03)); });
  std::printf("%.9g %ld\n", low, level);
}
