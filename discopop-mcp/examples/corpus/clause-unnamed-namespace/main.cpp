// The hot loop is in an unnamed namespace, which DiscoPoP does not profile.
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {
double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

double integral(int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += std::fabs(wave(i * 0.01));
  return sum * 0.01;
}
} // namespace

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  std::printf("integral %.8g\n", integral(n));
}
