// A range-for over a vector of structs.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Star { double x, y, pull; };

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 30;
  std::vector<Star> stars;
  for (int i = 0; i < n; i++) stars.push_back({std::sin(i * 1.1), std::cos(i * 0.7), 0});
  for (Star &star : stars)
    for (const Star &other : stars)
      star.pull += 1 / (0.01 + std::hypot(star.x - other.x, star.y - other.y));
  std::printf("%.9g %.9g\n", stars.front().pull, stars.back().pull);
}
