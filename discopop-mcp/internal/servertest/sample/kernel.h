void damp(double *values, int n);
