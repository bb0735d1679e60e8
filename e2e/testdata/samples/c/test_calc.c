int add(int, int);

int main(void) { return add(2, 3) != 5; }
