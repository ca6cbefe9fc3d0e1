#include <stdlib.h>

#include "show.h"

int main(void) {
  unsigned seeds[] = {0, 1, 42, 2147483647, 4000000000};
  for (int i = 0; i < 5; i++) {
    srand(seeds[i]);
    INT(rand()), INT(rand() % 6);
    for (int skipped = 0; skipped < 100; skipped++) rand();
    srandom(rand());
    INT(random());
  }
}
