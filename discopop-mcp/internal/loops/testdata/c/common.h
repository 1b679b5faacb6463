#define N 24
#define M 12
#define MAX(a, b) ((a) > (b) ? (a) : (b))
extern double a[N + 16], b[N + 16], grid[N][M];
extern int idx[N], perm[N];
void reset(void);
void show(const char *name, double value);
void parallel_loops(void);
void blocked_loops(void);
double far_square(double x);
double far_counted(double x);
double far_next(double *seed);
void far_fill(double *buffer, int n, double x);
void far_shift(double *v, int i);
int far_calls(void);
