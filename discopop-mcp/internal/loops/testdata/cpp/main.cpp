// Loops whose truth is known by construction; see ../c/main.c.
#include "shapes.hpp"
#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <iostream>
#include <list>
#include <map>
#include <random>

namespace sim {
constexpr int n = 20;

struct Vec {
  double x = 0, y = 0;
  Vec &operator+=(const Vec &o) { x += o.x; y += o.y; return *this; }
  Vec operator*(double f) const { return {x * f, y * f}; }
};

struct Shape {
  virtual double area(int i) = 0;
  virtual ~Shape() = default;
};
struct Square : Shape {
  double area(int i) override { return i * i; }
};
struct Growing : Shape {
  double side = 1;
  double area(int i) override { side = side / 2 + i; return side; }
};

class World {
public:
  std::vector<Vec> at{n, Vec{1, 2}}, speed{n, Vec{3, 1}};
  std::vector<int> log, bins = std::vector<int>(4);
  double energy = 0;
  int cells[4] = {};

  void step() {
    for (auto &p : at) // parallel
      p += Vec{1, 1} * 0.5;
    for (std::size_t i = 0; i < at.size(); ++i) // parallel
      at[i] += speed[i] * static_cast<double>(i);
    for (const auto &p : at) // parallel reduction(+:energy)
      energy += p.x * p.y;
    for (const auto &[x, y] : at) // parallel reduction(+:cells)
      cells[static_cast<int>(x + y) % 4]++;
    for (auto it = at.begin(); it != at.end(); ++it) // parallel reduction(+:bins_data[:bins.size()])
      bins[static_cast<int>(it->x) % 4]++;
    auto half = [this] {
      for (const Vec &v : speed) // parallel reduction(+:energy)
        energy += v.x / 2;
    };
    half();
    for (int i = 0; i < n; i++) // blocked shared_container:log
      note(i);
  }

private:
  void note(int i) { log.push_back(i); }
};

template <class F> void each(std::vector<double> &v, F f) {
  for (std::size_t i = 0; i < v.size(); i++) // parallel
    v[i] = f(v[i]);
}

void accumulate(const std::vector<double> &v, double &into) {
  for (double x : v) // parallel reduction(+:into)
    into += x;
}

void show(const char *name, const std::vector<double> &v, double extra) {
  for (std::size_t i = 0; i < v.size(); i++)
    extra += v[i] * static_cast<double>(i + 1);
  std::printf("%s %.6f\n", name, extra);
}

void cleared(std::vector<double> &v, Shape &square) {
  World world;
  world.step();
  show("world", v, world.energy + world.cells[1] + 10 * world.bins[2] + world.log[3]);
  double total = 0, low = 1e9;
  auto add = [&](double factor) {
    for (int i = 0; i < n; i++) // parallel reduction(+:total)
      total += factor * v[i];
  };
  add(2);
  for (double x : v) // parallel reduction(min:low)
    low = std::min(low, x - 3);
  for (int i = 0; i < n; i++) // parallel reduction(+:energy_sum)
    world.energy += v.at(i);
  Vec centre{1, 1};
  std::complex<double> phase = 2;
  for (int i = 0; i < n; i++) { // parallel reduction(centre_sum:centre) reduction(phase_sum:phase)
    centre += Vec{v[i], 1};
    phase += std::polar(1.0, v[i]);
  }
  total += centre.x + centre.y + phase.real();
  each(v, [](double x) { return x + 1; });
  accumulate(v, total);
  show("sums", v, total + low + world.energy + largest(v) + largest(world.log) + squares(v));

  std::vector<double> row(6), marks(n), stack;
  for (int i = 0; i < n; i++) { // parallel firstprivate(row)
    for (int j = 0; j < 6; j++)
      row[j] = (i * j) % 5;
    std::sort(row.begin(), row.end());
    v[i] += row[3];
  }
  for (int i = 0; i < n; i++) { // parallel firstprivate(marks)
    std::fill(marks.begin(), marks.end(), 0);
    marks[i] = i;
    marks[i * 7 % n] += 3;
    v[i] += *std::max_element(marks.begin(), marks.end());
  }
  for (int i = 0; i < n; i++) { // parallel firstprivate(stack)
    stack.clear();
    for (int j = 0; j <= i % 4; j++)
      stack.push_back(j + i);
    v[i] += stack.back();
  }
  for (int i = 0; i < n; i++) { // parallel
    std::vector<double> own(4);
    Matrix<double> m(2, 2);
    for (int j = 0; j < 8; j++) {
      own[j % 4] += j + i;
      m(j % 2, 1) += j;
    }
    v[i] += own[1] + m(1, 1);
  }
  for (int i = 0; i < n; i++) { // parallel
    std::mt19937 own(i);
    v[i] += own() % 7;
  }
  for (int i = 0; i < n; i++) // parallel
    v[i] += square.area(i);
  Matrix<double> m(n, n);
  for (int i = 0; i < n; i++) // parallel
    for (int j = 0; j < n; j++)
      m(i, j) = i + j;
  std::vector<std::vector<int>> lists(n);
  for (int i = 0; i < n; i++) // parallel
    for (int j = 0; j < 3; j++)
      lists[i].push_back(i * j);
  for (auto &list : lists) // parallel
    std::reverse(list.begin(), list.end());
  std::array<long, 3> tally{};
  for (int i = 0; i < n; i++) // parallel reduction(+:tally_data[:tally.size()])
    tally[i % 3] += lists[i][0];
  for (int i = 1; i < n; i++) // blocked flow_dependence:m.cells_
    for (int j = 0; j < n; j++) // parallel
      m(i, j) += m(i - 1, j);
  show("buffers", v, m.trace(n) + static_cast<double>(tally[1]));
}

void blocked(std::vector<double> &v, Shape &growing) {
  std::vector<double> out;
  std::vector<bool> marks(n);
  std::map<int, int> counts;
  std::list<int> chain{1, 2, 3};
  std::mt19937 engine(1);
  std::uniform_int_distribution<int> die(1, 6);
  for (double x : v) // blocked shared_container:out
    out.push_back(x);
  for (int i = 0; i < n; i++) // blocked shared_container:counts
    counts[i % 3]++;
  for (int i = 0; i < n; i++) // blocked shared_container:marks
    marks[i] = i % 2;
  for (int &x : chain) // blocked loop_form:
    x *= 2;
  for (int i = 0; i < 3; i++) // blocked input_output:cout
    std::cout << v[i] << std::endl;
  for (auto &x : v) // blocked recurrence:engine
    x = die(engine);
  for (int i = 0; i < n; i++) // blocked recurrence:growing.side
    v[i] = growing.area(i);
  for (int i = 1; i < n; i++) // blocked anti_dependence:v flow_dependence:v
    std::swap(v[i - 1], v[i]);
  for (auto it = v.begin(); it != v.end() - 1; ++it) // blocked anti_dependence:v
    *it += *(it + 1);
  double state = 0;
  auto next = [&] { return state = state / 3 + 1; };
  for (auto &x : v) // blocked recurrence:state
    x += next();
  show("blocked", v, counts[1] + chain.back() + marks[1] + out[2]);
}
} // namespace sim

// The profiler skips these.
namespace {
double unseen(std::vector<double> &v) {
  double sum = 0;
  for (std::size_t i = 0; i < v.size(); i++) // parallel reduction(+:sum)
    sum += v[i];
  for (std::size_t i = 1; i < v.size(); i++) // blocked flow_dependence:v
    v[i] += v[i - 1];
  return sum;
}
} // namespace

int main() {
  using namespace sim;
  std::vector<double> v(n);
  for (int i = 0; i < n; i++) // parallel
    v[i] = (i * 7) % 11;
  Square square;
  Growing growing;
  cleared(v, square);
  blocked(v, growing);
  show("unseen", v, unseen(v));
}
