int rings;
int visits;

struct Vec {
    double e[2];
    Vec(double x, double y) : e{x, y} {}
    double &operator[](int i) { return e[i]; }
    double x() const { return e[0]; }
};
struct Ray {
    Vec from;
    explicit Ray(const Vec &v) : from(v) {}
};

Vec doubled(const Vec &v)
{
    double x = v.x();
    return Vec(2 * x, 2 * v.e[1]);
}

double aim(double x)
{
    Ray ray(doubled(Vec(x, x)));
    return ray.from[1];
}

void bump_first(Vec &v)
{
    v[0] += 1;
}

struct Bell {
    virtual void sound() {}
};

struct Gong : Bell {
    void sound() override
    {
        rings++;
    }
};
void ring(Bell &bell) { bell.sound(); }

void visit() { visits++; }
void walk(int depth)
{
    if (depth == 0) {
        visit();
        return;
    }
    walk(depth - 1);
}

namespace { void hidden() { visits = 0; } }
void after_loops() { hidden(); }

int main()
{
    Vec v(1, 2);
    Gong gong;
    bump_first(v);
    ring(gong);
    walk(3);
    after_loops();
    return aim(v[0]) == 4 ? 0 : 1;
}
