/* What the files on threads and synchronisation share. */
#pragma once

#include <pthread.h>
#include <time.h>

#include "libc.h"

/* Runs the rest of the block as an atomic section. */
static inline void end_section(int *unused) { (void)unused, __tb_end(); }
#define ATOMICALLY __attribute__((cleanup(end_section), unused)) int section = (__tb_begin(), 0)

/* A set of threads. */
typedef uint64_t Threads[MAX_THREADS / 64 + 1];
#define HAS(set, thread) ((set)[(thread) / 64] >> (thread) % 64 & 1)
#define ADD(set, thread) ((set)[(thread) / 64] |= UINT64_C(1) << (thread) % 64)
#define REMOVE(set, thread) ((set)[(thread) / 64] &= ~(UINT64_C(1) << (thread) % 64))
#define FOR_EACH(thread, set)                                                        \
  for (int word = 0, thread; word <= MAX_THREADS / 64; word++)                       \
    for (uint64_t left = (set)[word]; left && (thread = 64 * word + __builtin_ctzll(left), 1); \
         left &= left - 1)

/* Some words of a pthread_attr_t. */
enum { PRIORITY = 4, STACK_SIZE, GUARD_SIZE };

/* A lock's first word is 0, or this, or one more than the thread that holds it. */
enum { DESTROYED = -1 };

/* Threads sleep on an address. These are called in a section. */
void __tb_fall_asleep(const void *address);
int __tb_wake(const void *address, int most);
bool __tb_has_sleepers(const void *address);

/* Blocks until the thread is woken, perhaps spuriously. If it has a time limit, it returns false in
   place of blocking. */
bool __tb_stay_asleep(bool is_timed, bool may_be_spurious);

/* Moves the thread's clock to a deadline, and returns ETIMEDOUT. */
int __tb_time_out(const struct timespec *deadline);

/* Calls what has been registered for the end of this thread. */
void __tb_end_thread(void);
int __cxa_thread_atexit(void (*function)(void *), void *argument, void *module);
