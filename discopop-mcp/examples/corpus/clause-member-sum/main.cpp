// A method sums into a member of its object.
#include <cmath>
#include <cstdio>
#include <cstdlib>

static double wave(double x) {
  return std::sin(x) * std::cos(0.37 * x) + std::sin(std::sqrt(x + 2)) * std::log(x + 3);
}

class Meter {
public:
  void integrate(int n) {
    for (int i = 0; i < n; i++) energy_ += std::fabs(wave(i * step_));
  }
  double energy() const { return energy_; }

private:
  double step_ = 0.01, energy_ = 0;
};

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  Meter meter;
  meter.integrate(n);
  std::printf("energy %.8g\n", meter.energy());
}
