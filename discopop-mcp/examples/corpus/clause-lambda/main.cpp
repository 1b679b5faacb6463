// A lambda sums into a variable that it captured by reference.
#include <cmath>
#include <cstdio>
#include <cstdlib>

static double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  double total = 0;
  auto add = [&](double step) {
    for (int i = 0; i < n; i++) total += std::fabs(wave(i * step));
  };
  add(0.01);
  add(0.02);
  std::printf("total %.8g\n", total);
}
