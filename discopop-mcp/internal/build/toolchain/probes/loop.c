// One loop whose iterations are independent.
int values[20000];

int main(void) {
  for (int i = 0; i < 20000; i++) {
    values[i] = i * 9;
  }
  return values[9] != 81;
}
