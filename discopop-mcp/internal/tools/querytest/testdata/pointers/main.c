#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct box { int len; int *cells; };
struct point { double x, y; };

int total;
int table[4];
int grid[3][3];
static int seed = 7;
const int limit = 3;
struct point origin;
int *shared;

int square(int v) { return v * v; }

double norm(const struct point *p)
{
    return sqrt(p->x * p->x + p->y * p->y);
}

void store(int *out, int v)
{
    *out = v;
}

void forward(int *target)
{
    store(target, 5);
}

int use_scratch(int v)
{
    int scratch;
    store(&scratch, v);
    return scratch;
}

void fill(struct box *b)
{
    for (int i = 0; i < b->len; i++)
        b->cells[i] = i;
}

int next_id(void)
{
    static int counter;
    counter++;
    return counter;
}

int draw(void)
{
    seed = seed * 5 % 11;
    return seed;
}

void mark(void)
{
    table[2] = 1;
    table[0] = 2;
}

void paint(int row)
{
    for (int j = 0; j < 3; j++)
        grid[row][j] = row + j;
}

void shift(double by)
{
    origin.x += by;
    origin.y = by;
}

void through_alias(int *data)
{
    int *cursor = data + 1;
    *cursor = 9;
}

void wipe(int *data, int n)
{
    memset(data, 0, n * sizeof *data);
}

void copy_point(struct point *to, const struct point *from)
{
    *to = *from;
}

void set_shared(int i)
{
    shared[i] = 4;
}

int capped(int v)
{
    return v > limit ? limit : v;
}

void never_called(void)
{
    total = 0;
}

int straight(int a)
{
    int b = a + 1;
    int c = b * 2;
    b = 7;
    a = c;
    c = 3;
    return a + b + c;
}

int main(void)
{
    int values[4] = {1, 2, 3, 4};
    int single = 0;
    struct box crate = {4, values};
    struct point here = {3, 4}, there;
    shared = malloc(4 * sizeof *shared);
    total = square(3) + use_scratch(2) + capped(5);
    total += (int)norm(&here);
    forward(&single);
    fill(&crate);
    total += next_id();
    total += next_id() + draw();
    mark();
    paint(1);
    shift(1.5);
    through_alias(values);
    total += values[1] + single + table[2] + table[0] + grid[1][2] + straight(2);
    wipe(values, 4);
    copy_point(&there, &here);
    set_shared(1);
    printf("%d %d %g %g\n", total, shared[1], origin.x, there.x);
    free(shared);
    void leak(void);
    leak();
    return 0;
}

void leak(void)
{
    int *lost = malloc(sizeof *lost);
    *lost = 1;
}

int *hand_out(void)
{
    return table;
}

int never_doubled(int v)
{
    v++;
    int twice = 2 * v;
    return twice;
}
