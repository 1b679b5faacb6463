// Each iteration of the outer loop has a zeroed buffer of its own at a recurring address, and only
// short loops inside.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  double total = 0;
  for (int i = 0; i < n; i++) {
    std::vector<double> halves(2);
    for (int k = 0; k < 8; k++) halves[k % 2] += wave(i * 0.01 + k);
    total += std::fabs(halves[0] - halves[1]);
  }
  std::printf("total %.8g\n", total);
}
