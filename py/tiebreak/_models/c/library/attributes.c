/* The attributes of threads and locks. Only a mutex's type, and a thread's detachment and size of
   stack, change what a program can do. The others are kept, and given back. */
#include "sync.h"

/* An attribute that is the `index`th int of its object. */
#define ATTRIBUTE(kind, name, index)                                       \
  int pthread_##kind##_set##name(pthread_##kind##_t *all, int value) {     \
    return ((int *)all)[index] = value, 0;                                 \
  }                                                                        \
  int pthread_##kind##_get##name(const pthread_##kind##_t *all, int *value) { \
    return *value = ((const int *)all)[index], 0;                          \
  }

#define ATTRIBUTES(kind, ints)                                                          \
  int pthread_##kind##_init(pthread_##kind##_t *all) {                                  \
    for (int index = 0; index < (ints); index++) ((int *)all)[index] = 0;               \
    return 0;                                                                           \
  }                                                                                     \
  int pthread_##kind##_destroy(pthread_##kind##_t *all) { return 0; }

/* There is only one process, and priorities do not bind a scheduler with several cores. */
#define IGNORED(kind, name)                                                              \
  int pthread_##kind##_set##name(pthread_##kind##_t *all, int value) { return 0; }

ATTRIBUTES(mutexattr, 1)
ATTRIBUTE(mutexattr, type, 0)
IGNORED(mutexattr, pshared)
IGNORED(mutexattr, protocol)
IGNORED(mutexattr, prioceiling)

ATTRIBUTES(condattr, 1)
ATTRIBUTE(condattr, clock, 0)
IGNORED(condattr, pshared)

ATTRIBUTES(rwlockattr, 1)
ATTRIBUTE(rwlockattr, pshared, 0)

ATTRIBUTES(barrierattr, 1)
ATTRIBUTE(barrierattr, pshared, 0)

ATTRIBUTES(attr, 7)
ATTRIBUTE(attr, detachstate, 0)
ATTRIBUTE(attr, scope, 1)
ATTRIBUTE(attr, schedpolicy, 2)
ATTRIBUTE(attr, inheritsched, 3)

int pthread_attr_setschedparam(pthread_attr_t *all, const struct sched_param *value) {
  return ((int *)all)[PRIORITY] = value->sched_priority, 0;
}

int pthread_attr_getschedparam(const pthread_attr_t *all, struct sched_param *value) {
  return value->sched_priority = ((const int *)all)[PRIORITY], 0;
}

int pthread_attr_setstacksize(pthread_attr_t *all, size_t size) { return ((unsigned *)all)[STACK_SIZE] = size, 0; }
int pthread_attr_setguardsize(pthread_attr_t *all, size_t size) { return ((unsigned *)all)[GUARD_SIZE] = size, 0; }

int pthread_attr_getstacksize(const pthread_attr_t *all, size_t *size) {
  return *size = ((const unsigned *)all)[STACK_SIZE] ?: 8 << 20, 0;
}

int pthread_attr_getguardsize(const pthread_attr_t *all, size_t *size) {
  return *size = ((const unsigned *)all)[GUARD_SIZE], 0;
}

int pthread_setname_np(pthread_t thread, const char *name) { return 0; }
int pthread_setconcurrency(int level) { return 0; }
int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *value) { return 0; }
int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cores) { return 0; }
