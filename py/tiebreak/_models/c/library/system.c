/* What a program asks of its surroundings. An answer that differs between machines or runs is only
   a sample. */
#include <unistd.h>

#include "libc.h"

enum { PROCESS = 4242, PROCESSORS = 2, PAGE_SIZE = 4096, CACHE_LINE = 64, TICKS_A_SECOND = 100 };

static long sampled(long value) {
  __tb_sampled();
  return value;
}

char *getenv(const char *name) { return __tb_sampled(), NULL; }
char *secure_getenv(const char *name) { return getenv(name); }
pid_t getpid(void) { return sampled(PROCESS); }
pid_t getppid(void) { return sampled(1); }
int isatty(int file) { return sampled(false); }
int getpagesize(void) { return sampled(PAGE_SIZE); }
int get_nprocs(void) { return sampled(PROCESSORS); }
int get_nprocs_conf(void) { return sampled(PROCESSORS); }

long sysconf(int name) {
  switch (name) {
    case _SC_NPROCESSORS_CONF:
    case _SC_NPROCESSORS_ONLN: return sampled(PROCESSORS);
    case _SC_PAGESIZE: return sampled(PAGE_SIZE);
    case _SC_LEVEL1_DCACHE_LINESIZE: return sampled(CACHE_LINE);
    case _SC_CLK_TCK: return sampled(TICKS_A_SECOND);
    case _SC_THREAD_STACK_MIN: return sampled(4 * PAGE_SIZE);
    default: __tb_unsupported("sysconf with this name");
  }
}

/* Each C library has a sequence of its own. */
int rand_r(unsigned *seed) {
  unsigned next = *seed = *seed * 1664525 + 1013904223;
  return sampled((next ^ next >> 16) & INT_MAX);
}
