#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    long total = 0;
    for (int i = 0; i < n; i++) {
        long x = i;
        for (int k = 0; k < n; k++)
            x = (x * 31 + k) % 1000003;
        total += x;
    }
    printf("%ld\n", total);
    return 0;
}
