static long count;

long counted(long x) {
  count++;
  return 3 * x;
}

long calls(void) { return count; }
