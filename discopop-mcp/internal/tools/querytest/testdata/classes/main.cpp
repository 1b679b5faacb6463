#include <cstdio>

static int quota = 3;
namespace stats { long samples; }

namespace geo {
struct Grid {
    int width;
    double *cells;
    static int instances;

    explicit Grid(double *storage) : width(4), cells(storage) { instances++; }

    int size() const { return width; }

    void resize(int to)
    {
        width = to;
    }

    void scale(double by)
    {
        for (int i = 0; i < width; i++)
            cells[i] *= by;
    }

    double &operator[](int i) { return cells[i]; }
};
int Grid::instances;
}

struct Tally {
    int hits = 0;
    double sum = 0;

    void add_all(const double *from, int n)
    {
        for (int i = 0; i < n; i++)
            sum += from[i];
        hits++;
    }
};

void scale(double *v, int n)
{
    for (int i = 0; i < n; i++)
        v[i] *= 2;
}

void scale(int &v)
{
    v *= 2;
}

template <typename T> T twice(T v) { return v + v; }

int tick()
{
    static int ticks = 0;
    quota--;
    stats::samples++;
    return ++ticks;
}

void clear(geo::Grid *grid)
{
    for (int i = 0; i < grid->width; i++)
        grid->cells[i] = 0;
}

int main()
{
    double storage[4];
    for (int i = 0; i < 4; i++)
        storage[i] = i;
    geo::Grid grid(storage);
    grid.resize(3);
    grid.scale(2);
    grid[0] = 1;
    Tally tally;
    tally.add_all(storage, 4);
    int count = grid.size();
    scale(storage, 4);
    scale(count);
    auto bump = [&](int by) {
        count += by;
    };
    bump(tick());
    bump(tick());
    clear(&grid);
    std::printf("%d %g %g %d %d\n", twice(count), twice(tally.sum), storage[1], quota, geo::Grid::instances);
    return 0;
}
