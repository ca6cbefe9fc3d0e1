/* rand and random are inputs, unless the program has given a seed that it can repeat. They then give
   the numbers of glibc's additive generator, as Peter Selinger describes it in "The GLIBC random number
   generator" (2007). */
#include "libc.h"

extern int64_t __tb_nanoseconds; /* It is 0 until the program reads a clock. */

/* After so many they are inputs again, so that a loop which draws for ever has finitely many states. */
enum { MOST_KNOWN = 10000, WORDS = 31, LAG = 3, DISCARDED = 310 };

static struct {
  uint32_t words[WORDS];
  int at, left;
} generator;

static uint32_t advance(void) {
  int at = generator.at;
  generator.at = (at + 1) % WORDS;
  return (generator.words[(at + LAG) % WORDS] += generator.words[at]) >> 1;
}

static void start(unsigned seed) {
  __tb_begin();
  memset(&generator, 0, sizeof generator);
  if (!__tb_nanoseconds) {
    int64_t word = (int32_t)(generator.words[0] = seed ?: 1);
    for (int at = 1; at < WORDS; at++) generator.words[at] = word = (16807 * word % INT_MAX + INT_MAX) % INT_MAX;
    for (int count = 0; count < DISCARDED; count++) advance();
    generator.left = MOST_KNOWN;
  }
  __tb_end();
}

void srand(unsigned seed) { start(seed); }
void srandom(unsigned seed) { start(seed); }

/* The interpreter asks this first, if the program has a call that seeds. -1 stands for an input. */
int64_t __tb_seeded_random(void) {
  __tb_begin();
  int64_t number = generator.left ? advance() : INT64_C(-1);
  if (generator.left && !--generator.left) memset(&generator, 0, sizeof generator);
  __tb_end();
  return number;
}
