#include <algorithm>
#include <cstdio>
#include <iostream>
#include "shapes.h"

#define AT(m, i, j) ((m)[(i) * 2 + (j)])

void maybe_log(bool loud);

struct Pair { int first, second; };
struct Node { int weight; Node *next; };

std::vector<int> history(4);
const int steps[3] = {1, 2, 4};

void double_all(std::vector<int> &items)
{
    for (int &item : items)
        item *= 2;
}

void set_first(std::vector<int> &items)
{
    items[0] = 7;
}

int local_vector()
{
    std::vector<int> scratch(3);
    set_first(scratch);
    return scratch[0];
}

void remember(int i)
{
    history[i] = i;
}

int by_value(Pair p)
{
    p.first++;
    return p.first + p.second;
}

void assign(Pair &to, const Pair &from)
{
    to = from;
}

void weigh(Node *head)
{
    for (Node *n = head; n; n = n->next)
        n->weight = 1;
}

void corner(double *m)
{
    AT(m, 1, 1) = AT(m, 0, 0);
}

int own_counter()
{
    Counter counter;
    counter.add(2);
    return counter.total();
}

void quiet() { maybe_log(false); }

void shout(int v) { std::cout << v << '\n'; }

int digits(int v)
{
    char text[16];
    return std::snprintf(text, sizeof text, "%d", v);
}

int count_odd(const std::vector<int> &items)
{
    int odd = 0;
    std::for_each(items.begin(), items.end(), [&](int v) { odd += v % 2; });
    return odd;
}

int read_at(const int *from, int i) { return from[i]; }
int read_own(const int *mine) { return read_at(mine, 0); }
int step(int i) { return steps[i]; }
double measure(const Shape &shape) { return shape.area(); }

int main()
{
    std::vector<int> items(4, 1);
    Pair a = {1, 2}, b;
    Node tail = {0, nullptr}, head = {0, &tail};
    double m[4] = {1, 2, 3, 4};
    set_first(items);
    double_all(items);
    remember(1);
    assign(b, a);
    weigh(&head);
    corner(m);
    quiet();
    maybe_log(true);
    int first = 3;
    int sum = sum_of(items) + local_vector() + by_value(b) + own_counter() + digits(12);
    sum += count_odd(items) + read_own(&first) + step(1) + measure(Square());
    shout(sum + history[1] + tail.weight + m[3]);
    return 0;
}
