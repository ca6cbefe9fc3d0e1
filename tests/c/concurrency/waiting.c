/* Condition variables, semaphores and barriers. */
#include "cases.h"

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static void await(void) { pthread_cond_wait(&condition, &mutex); }

THREAD(announce) { return lock(), x = 1, pthread_cond_signal(&condition), unlock(), NULL; }

/* A spurious wake-up would end the wait, but nobody may count on one. */
THREAD(wait_without_looking) {
  lock();
  if (!fixed || !x) await();
  return unlock(), NULL;
}
BUG(lost_signal, "deadlock", "waits for condition") { both(announce, wait_without_looking, NULL); }

THREAD(wait_once) {
  lock();
  if (!x) await();
  while (fixed && !x) await();
  return assert(x), unlock(), NULL;
}
BUG(spurious_wakeup, "assertion", "assert(x)") { both(announce, wait_once, NULL); }

THREAD(queue_up) {
  lock();
  int place = count++;
  await();
  if (!flag) flag = place + 1;
  return unlock(), NULL;
}
CASE(signal_one_of_three) {
  for (int i = 0; i < 3; i++) start(queue_up, NULL);
  while (count < 3) {}
  announce(NULL);
}

THREAD(wait_for_x) {
  for (lock(); !x;) await();
  return unlock(), NULL;
}
BUG(signal_for_broadcast, "deadlock", "waits for condition") {
  pthread_t one = start(wait_for_x, NULL), other = start(wait_for_x, NULL);
  lock(), x = 1, (fixed ? pthread_cond_broadcast : pthread_cond_signal)(&condition), unlock();
  join(one), join(other);
}

THREAD(wait_for_a_while) {
  lock();
  while (!x && (pthread_cond_timedwait(&condition, &mutex, &deadline) != ETIMEDOUT || fixed)) {}
  return assert(x), unlock(), NULL;
}
BUG(timed_wait_times_out, "assertion", "assert(x)") { both(announce, wait_for_a_while, NULL); }

PROOF(timed_wait_is_no_deadlock) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes), pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&condition, &attributes);
  for (lock(); pthread_cond_timedwait(&condition, &mutex, &deadline) != ETIMEDOUT;) {}
  unlock();
}

BUG(wait_without_the_lock, "runtime error", "nobody holds") {
  lock_if_fixed(), pthread_cond_timedwait(&condition, &mutex, &deadline);
}

THREAD(count_and_wait) {
  for (lock(), count++; !x;) await();
  return unlock(), NULL;
}
BUG(destroy_with_a_sleeper, "runtime error", "on which a thread waits") {
  start(count_and_wait, NULL);
  while (!count) {}
  lock(), x = fixed;
  if (fixed) pthread_cond_broadcast(&condition);
  pthread_cond_destroy(&condition);
}

static sem_t semaphore;
THREAD(enter) { return sem_wait(&semaphore), x++, sem_post(&semaphore), NULL; }
BUG(semaphore_admits_two, "data race", "x++") { sem_init(&semaphore, 0, 2 - fixed), both(enter, enter, NULL); }
BUG(semaphore_never_posted, "deadlock", "waits for semaphore") { sem_init(&semaphore, 0, fixed), both(enter, idle, NULL); }

THREAD(post) { return sem_post(argument), NULL; }
BUG(semaphore_times_out, "assertion", "ETIMEDOUT") {
  sem_init(&semaphore, 0, fixed), start(post, &semaphore);
  assert(sem_timedwait(&semaphore, &deadline) == 0 || errno != ETIMEDOUT);
}

PROOF(semaphore_freed_by_its_waiter) {
  sem_t *own = malloc(sizeof *own);
  int value;
  sem_init(own, 0, 0), assert(sem_trywait(own) == -1 && errno == EAGAIN);
  start(post, own), sem_wait(own), sem_getvalue(own, &value), assert(value == 0);
  sem_destroy(own), free(own);
}

static pthread_barrier_t barrier;
static void meet(void) { count += pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD; }
THREAD(write_in_rounds) {
  for (int round = 1; round <= 2; round++) x = round, meet(), fixed ? meet() : (void)0;
  return NULL;
}
THREAD(read_in_rounds) {
  for (int round = 1; round <= 2; round++) meet(), y += x, fixed ? meet() : (void)0;
  return NULL;
}
BUG(one_barrier_a_round, "data race", "x = round") {
  pthread_barrier_init(&barrier, NULL, 2), both(write_in_rounds, read_in_rounds, NULL);
  assert(!fixed || (count == 4 && y == 3)), pthread_barrier_destroy(&barrier);
}
BUG(barrier_short_of_a_party, "deadlock", "waits for barrier") { pthread_barrier_init(&barrier, NULL, 2 - fixed), meet(); }

static atomic_int beats, is_over;
static sem_t ping, pong;
THREAD(beat) {
  while (!is_over) beats = (beats + 1) % 3;
  return NULL;
}
static void beside_a_heartbeat(void *(*one)(void *), void *(*other)(void *)) {
  sem_init(&ping, 0, 0), sem_init(&pong, 0, 0);
  pthread_t heart = start(beat, NULL);
  both(one, other, NULL);
  is_over = 1, join(heart);
}

THREAD(answer) { return sem_wait(&ping), sem_post(&pong), NULL; }
THREAD(ask) { return fixed ? sem_post(&ping) : 0, sem_wait(&pong), sem_post(&ping), NULL; }
BUG(semaphores_beside_a_heartbeat, "deadlock", "waits for") { beside_a_heartbeat(answer, ask); }

THREAD(forget_to_signal) {
  return lock(), x = 1, fixed ? pthread_cond_signal(&condition) : 0, unlock(), NULL;
}
BUG(no_signal_beside_a_heartbeat, "deadlock", "waits for condition") {
  beside_a_heartbeat(wait_for_x, forget_to_signal);
}

THREAD(keep_the_lock) { return lock(), fixed ? unlock() : (void)0, NULL; }
BUG(abandoned_lock_beside_a_heartbeat, "deadlock", "waits for") {
  beside_a_heartbeat(keep_the_lock, keep_the_lock);
}

THREAD(post_when_it_likes) {
  while (tb_choose(2) || beats != 2) {}
  return sem_post(&ping), NULL;
}
PROOF(long_wait_beside_a_heartbeat) { beside_a_heartbeat(answer, post_when_it_likes); }

THREAD(answer_for_ever) {
  for (;;) answer(NULL);
}
THREAD(ask_for_ever) {
  for (;;) sem_post(&ping), sem_wait(&pong);
}
PROOF(threads_that_wake_each_other_for_ever) { beside_a_heartbeat(answer_for_ever, ask_for_ever); }

THREAD(spin_with_the_lock) {
  for (lock(); !flag;)
    if (fixed) unlock(), lock();
  return unlock(), NULL;
}
THREAD(raise_the_flag) { return lock(), flag = 1, unlock(), NULL; }
BUG(lock_that_a_spinner_holds, "deadlock", "waits for") {
  both(spin_with_the_lock, raise_the_flag, NULL);
}
