// Pairwise forces inside a time loop that must stay serial.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Body {
  double x, y, vx, vy;
};

static void accelerate(Body *bodies, int n) {
  for (int i = 0; i < n; i++) {
    double ax = 0, ay = 0;
    for (int j = 0; j < n; j++) {
      double dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y;
      double squared = dx * dx + dy * dy + 0.01, pull = 1 / (squared * std::sqrt(squared));
      ax += dx * pull;
      ay += dy * pull;
    }
    bodies[i].vx += 1e-3 * ax;
    bodies[i].vy += 1e-3 * ay;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 16;
  std::vector<Body> bodies(n);
  for (int i = 0; i < n; i++) bodies[i] = {std::sqrt(i) * std::cos(i), std::sqrt(i) * std::sin(i), 0, 0};
  for (int step = 0; step < 5; step++) { // serial
    accelerate(bodies.data(), n);
    for (int i = 0; i < n; i++) {
      bodies[i].x += bodies[i].vx;
      bodies[i].y += bodies[i].vy;
    }
  }
  double energy = 0;
  for (int i = 0; i < n; i++) energy += bodies[i].vx * bodies[i].vx + bodies[i].vy * bodies[i].vy;
  std::printf("kinetic energy %.9g\n", energy / 2);
  return 0;
}
