#pragma once

template <class T, class F> T lowest(int n, F f) {
  T best = f(0);
  for (int i = 1; i < n; i++) {
    T value = f(i);
    best = value < best ? value : best;
  }
  return best;
}
