#include <cmath>
#include <cstdio>
#include <vector>

struct Body { double x, y, vx, vy; };

int main() {
  std::vector<Body> bodies(2000);
  const int n = bodies.size();
  for (int i = 0; i < n; i++) bodies[i] = {std::sin(i), std::cos(3.0 * i), 0, 0};
  std::vector<Body> next = bodies;
  for (int step = 0; step < 25; step++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      Body b = bodies[i];
      for (const Body &other : bodies) {
        const double dx = other.x - b.x, dy = other.y - b.y, d = dx * dx + dy * dy + 0.01, pull = 1e-6 / (d * std::sqrt(d));
        b.vx += pull * dx, b.vy += pull * dy;
      }
      next[i] = {b.x + b.vx, b.y + b.vy, b.vx, b.vy};
    }
    bodies.swap(next);
  }
  std::printf("%.6f\n", bodies[1].x);
}
