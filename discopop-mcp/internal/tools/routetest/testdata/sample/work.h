long slowSquare(int i, int pause);
long total(const long *values, int n);
