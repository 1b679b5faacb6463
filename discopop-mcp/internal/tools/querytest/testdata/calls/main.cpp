#include <cstdio>
#include <cstdlib>

int depth;
int bottom;
int compared;
int applied;

int factorial(int n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

void descend(int n)
{
    depth++;
    if (n > 0)
        descend(n - 1);
}

bool is_odd(int n);
bool is_even(int n) { return n == 0 || is_odd(n - 1); }
bool is_odd(int n) { return n != 0 && is_even(n - 1); }

void level7() { bottom = 7; }
void level6() { level7(); }
void level5() { level6(); }
void level4() { level5(); }
void level3() { level4(); }
void level2() { level3(); }
void level1() { level2(); }

int negate(int v)
{
    applied++;
    return -v;
}

int apply(int (*op)(int), int v)
{
    return op(v);
}

int compare(const void *a, const void *b)
{
    compared++;
    return *(const int *)a - *(const int *)b;
}

void maybe_reset(bool reset)
{
    if (reset)
        depth = 0;
}

int noise()
{
    return std::rand();
}

int main()
{
    int values[3] = {3, 1, 2};
    descend(9);
    level1();
    maybe_reset(false);
    std::qsort(values, 3, sizeof(int), compare);
    int sum = factorial(5) + is_even(6);
    sum += apply(negate, 4) + (noise() < 0);
    std::printf("%d %d %d %d %d\n", sum, depth, bottom, compared > 0, applied);
    return 0;
}
