/* Starts, ends and joins threads, and keeps their own data. A pthread_t is one more than a thread's
   number, since programs take 0 for none. */
#include <setjmp.h>

#include "sync.h"

static Threads detached;

static void detach(int thread) {
  if (thread != PARKED_THREAD) ADD(detached, thread);
}

static void destroy_values(void);
void __tb_abandon_locks(void); /* In locks.c. */
void __tb_leave_main(void);    /* In startup.c. */

static NO_RETURN void finish(void *result) {
  __tb_end_thread(), destroy_values(), __tb_abandon_locks();
  if (__tb_mention(0) == 0) __tb_leave_main();
  __tb_finish(result);
}

static void start(void *function, void *argument) { finish(((void *(*)(void *))function)(argument)); }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  bool is_detached = attributes && *(const int *)attributes == PTHREAD_CREATE_DETACHED;
  ATOMICALLY;
  FOR_EACH(other, detached) if (__tb_status(other) == THREAD_FINISHED) __tb_reap(other), REMOVE(detached, other);
  int number = __tb_spawn(start, function, argument, attributes ? ((const unsigned *)attributes)[STACK_SIZE] : 0);
  if (is_detached) detach(number);
  return *thread = number + 1, 0;
}

static int require_joinable(pthread_t thread) {
  if (thread - 1 >= MAX_THREADS || __tb_status(thread - 1) == THREAD_UNKNOWN)
    return __tb_misuse("is given a thread that was never started, or has been joined"), ESRCH;
  return HAS(detached, thread - 1) ? __tb_misuse("is given a thread that is detached"), EINVAL : 0;
}

int pthread_join(pthread_t thread, void **result) {
  void *value;
  {
    ATOMICALLY;
    int error = require_joinable(thread);
    if (error) return error;
    if (thread == __tb_mention(0) + 1u) return __tb_misuse("is given the thread that calls it"), EDEADLK;
    if (__tb_status(thread - 1) == THREAD_RUNNING) __tb_block(NULL, thread - 1);
    value = __tb_reap(thread - 1);
  }
  if (result) *result = value;
  return 0;
}

int pthread_detach(pthread_t thread) {
  ATOMICALLY;
  return require_joinable(thread) ?: (detach(thread - 1), 0);
}

pthread_t pthread_self(void) { return __tb_self() + 1; }
int pthread_equal(pthread_t one, pthread_t other) { return one == other; }

/* In C, pthread_cleanup_push calls setjmp and registers the buffer. In C++ it is a destructor. */
static _Thread_local __pthread_unwind_buf_t *cleanups;
static _Thread_local void *exit_value;

void __pthread_register_cancel(__pthread_unwind_buf_t *buffer) { buffer->__pad[0] = cleanups, cleanups = buffer; }
void __pthread_unregister_cancel(__pthread_unwind_buf_t *buffer) { cleanups = buffer->__pad[0]; }

void __pthread_unwind_next(__pthread_unwind_buf_t *buffer) {
  cleanups = buffer->__pad[0];
  pthread_exit(exit_value);
}

/* Once no call has a destructor left to run, the interpreter comes here. */
void __tb_unwound(void) { finish(exit_value); }

void pthread_exit(void *result) {
  exit_value = result;
  if (cleanups) longjmp((void *)cleanups, 1);
  __tb_unwind(NULL);
}

/* Nothing can cancel a thread, since pthread_cancel is not defined. */
int pthread_setcancelstate(int state, int *old) { return old && (*old = PTHREAD_CANCEL_ENABLE), 0; }
int pthread_setcanceltype(int type, int *old) { return old && (*old = PTHREAD_CANCEL_DEFERRED), 0; }
void pthread_testcancel(void) {}

enum { MAX_KEYS = 32, DESTRUCTOR_ROUNDS = 4 };
static unsigned keys;
static void (*destructors[MAX_KEYS])(void *);
static _Thread_local void *values[MAX_KEYS];
static _Thread_local bool has_values;

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  __tb_begin();
  unsigned own = keys++;
  if (own == MAX_KEYS) __tb_unsupported("more than 32 keys for the data of threads");
  destructors[own] = destructor;
  __tb_end();
  return *key = own, 0;
}

int pthread_key_delete(pthread_key_t key) {
  ATOMICALLY;
  return key < keys ? destructors[key] = NULL, 0 : EINVAL;
}

static void destroy_values(void) {
  for (int turn = 0; has_values && turn < DESTRUCTOR_ROUNDS * MAX_KEYS; turn++) {
    void *value = values[turn % MAX_KEYS];
    if (!value) continue;
    __tb_begin();
    void (*destructor)(void *) = destructors[turn % MAX_KEYS];
    __tb_end();
    if (destructor) values[turn % MAX_KEYS] = NULL, destructor(value);
  }
}

void *pthread_getspecific(pthread_key_t key) { return key < MAX_KEYS ? values[key] : NULL; }

int pthread_setspecific(pthread_key_t key, const void *value) {
  if (key >= MAX_KEYS) return EINVAL;
  return has_values = true, values[key] = (void *)value, 0;
}
