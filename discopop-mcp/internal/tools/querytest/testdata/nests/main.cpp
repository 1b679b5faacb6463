#include <cstdio>
#include <cstdlib>

static double sweep(double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            a[i * n + j] = b[j] + i;
        }
    }
    double sum = 0;
    for (int i = 0; i < n * n; i++) {
        sum += a[i];
    }
    return sum;
}

static void prefix(double *b, int n)
{
    for (int i = 1; i < n; i++) {
        b[i] = b[i - 1] + 1;
    }
}

static void pull(double *b, int n)
{
    for (int i = 0; i < n - 1; i++) {
        b[i] = b[i + 1] + i;
    }
}

static int find(const double *b, int n, double wanted)
{
    for (int i = 0; i < n; i++) {
        if (b[i] > wanted)
            return i;
    }
    return -1;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? std::atoi(argv[1]) : 8;
    double *a = new double[n * n];
    double *b = new double[n];
    for (int i = 0; i < 1; i++) {
        b[i] = 1;
    }
    prefix(b, n);
    pull(b, n);
    for (int i = 0; i < n && argc > 5; i++) {
        a[i] = 0;
    }
    std::printf("%g %d\n", sweep(a, b, n), find(b, n, 9));
    delete[] a;
    delete[] b;
    return 0;
}
