/* Linked into pan in place of times(), whose ticks are longer than its quickest searches. */
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

long __real_sysconf(int name);

long __wrap_sysconf(int name) { return name == _SC_CLK_TCK ? 1000000 : __real_sysconf(name); }

clock_t __wrap_times(struct tms *unused) {
    struct timespec now;
    (void)unused;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
