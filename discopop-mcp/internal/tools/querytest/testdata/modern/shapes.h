#pragma once
#include <vector>

struct Shape {
    virtual ~Shape() {}
    virtual double area() const = 0;
};

struct Square : Shape {
    double side = 2;
    double area() const override { return side * side; }
};

class Counter {
public:
    Counter();
    void add(int by);
    int total() const;

private:
    int value;
};

template <typename T>
T
sum_of(const std::vector<T> &items)
{
    T sum = 0;
    for (const T &item : items)
        sum += item;
    return sum;
}
