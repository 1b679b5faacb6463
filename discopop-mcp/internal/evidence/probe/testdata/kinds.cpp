#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

constexpr int triangle(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += i; // complete
  return sum;
}
static_assert(triangle(4) == 6);

template <class T, class... More> void shift(std::vector<T> &v, More... more) {
  for (size_t i = 1; i < v.size(); i++) v[i] = v[i - 1]; // complete RAW1
}

struct Point { double x, y; };

int main(int argc, char **) {
  std::vector<double> v(50, 1), grown;
  std::vector<char> c(50);
  shift(v), shift(c, Point{}, Point{});
  for (double &x : v) x += triangle(argc + 3); // complete
  for (auto it = v.begin(); it != v.end(); ++it) *it *= 2; // complete
  for (int i = 0; i < 50; i++) { std::vector<int> own(i + 1); own.push_back(i); std::string s(40, 'a'); s[i % 9] = 'b'; v[i] = own[i] + s[3]; } // complete
  grown.reserve(50);
  for (int i = 0; i < 50; i++) grown.push_back(i); // complete RAW1 WAW1
  std::map<int, Point> points{{1, {}}, {2, {}}, {3, {}}};
  for (auto &[key, p] : points) p.x = key; // complete
  Point sum{};
  auto add = [&](double x) { sum.x += x; };
  for (double x : v) add(x); // complete RAW1 WAW1
  for (int round = 0; round < 2; round++) try {
    for (int i = 0; i < 50; i++) { v[i] = i; if (i == 7) throw i; } // complete
  } catch (int) {}
  std::thread([&] {
    for (int i = 2; i < 50; i++) v[i] = v[i - 2]; // complete RAW2
  }).join();
  std::printf("%g\n", sum.x);
}
