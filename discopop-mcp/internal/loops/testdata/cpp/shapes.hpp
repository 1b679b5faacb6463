#pragma once
#include <vector>

template <class T> T largest(const std::vector<T> &v) {
  T best = v[0];
  for (const T &x : v) // parallel reduction(max:best)
    best = x > best ? x : best;
  return best;
}

inline double squares(const std::vector<double> &v) {
  double sum = 0;
  for (unsigned i = 0; i < v.size(); ++i) // parallel reduction(+:sum)
    sum += v[i] * v[i];
  return sum;
}

template <class T> class Matrix {
public:
  Matrix(int rows, int columns) : columns_(columns), cells_(new T[rows * columns]()) {}
  Matrix(const Matrix &) = delete;
  ~Matrix() { delete[] cells_; }
  T &operator()(int i, int j) { return cells_[i * columns_ + j]; }
  T trace(int n) {
    sum_ = 0;
    for (int i = 0; i < n; i++) // parallel reduction(+:sum_)
      sum_ += (*this)(i, i);
    return sum_;
  }

private:
  int columns_;
  T *cells_;
  T sum_;
};
