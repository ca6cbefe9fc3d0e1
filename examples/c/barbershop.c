/* Stallings' barbershop, in which two customers may draw one ticket. That shows only when the
 * second has been served. Repaired, a ticket is drawn in one step.
 *
 * Every semaphore operation goes through two shared procedures. So `fsm` believes that a thread
 * can return from its first one straight to the assertion, and `efca` knows better.
 *
 * Parameters: customers (9) and fixed (0). */
#include "machine.h"

enum { BARBERS = 3, STAFF_THREADS = BARBERS + 1, MAX_CUSTOMERS = 30 };

/* Byte 0 is no semaphore, since an argument is never 0. Each ticket has two bytes of its own. */
enum {
  NEXT_TICKET, ROOM, SOFA, CHAIR, STAFF, QUEUE_LOCK, READY, VACATED, PAY, RECEIPT,
  SEATED, QUEUE, DONE = QUEUE + BARBERS, SERVED
};

enum {
  MAIN, MAIN_AGAIN, MAIN_END,
  CUSTOMER, DRAW, ADVANCE, ENQUEUE = ADVANCE + 5, SERVE = ENQUEUE + 7, CHECK,
  BARBER = CHECK + 3, DEQUEUE = BARBER + 2,
  CASHIER = DEQUEUE + 8,
  P = CASHIER + 5, V = P + 2, DOWN = V + 2, UP = DOWN + 2,
  STATEMENTS = UP + 2
};

#define WAIT_ON(semaphore) {CALL, "call P(" #semaphore ")", P, semaphore}
#define SIGNAL(semaphore) {CALL, "call V(" #semaphore ")", V, semaphore}

static const Statement code[STATEMENTS] = {
    [MAIN] = {START, "start a thread", 0, 0},
    {IF, "more to start?", MAIN, 0},
    {END, "", 0, 0},

    [CUSTOMER] = WAIT_ON(ROOM),
    [DRAW] = {DO, "ticket = next", 0, 0},
    [ADVANCE] = {DO, "next = ticket + 1", 0, 0},
    WAIT_ON(SOFA), WAIT_ON(CHAIR), SIGNAL(SOFA), WAIT_ON(QUEUE_LOCK),
    [ENQUEUE] = {DO, "enqueue ticket", 0, 0},
    SIGNAL(READY), SIGNAL(QUEUE_LOCK), WAIT_ON(DONE), SIGNAL(VACATED), SIGNAL(PAY), WAIT_ON(RECEIPT),
    [SERVE] = {DO, "test and set served[ticket]", 0, 0},
    [CHECK] = {ASSERT, "assert not served before", 0, 0},
    SIGNAL(ROOM),
    {END, "", 0, 0},

    [BARBER] = WAIT_ON(READY), WAIT_ON(QUEUE_LOCK),
    [DEQUEUE] = {DO, "dequeue ticket", 0, 0},
    SIGNAL(QUEUE_LOCK), WAIT_ON(STAFF), SIGNAL(STAFF), SIGNAL(DONE), WAIT_ON(VACATED), SIGNAL(CHAIR),
    {GOTO, "again", BARBER, 0},

    [CASHIER] = WAIT_ON(PAY), WAIT_ON(STAFF), SIGNAL(STAFF), SIGNAL(RECEIPT),
    {GOTO, "again", CASHIER, 0},

    [P] = {CALL, "call down", DOWN, 0}, {RETURN, "return", 0, 0},
    [V] = {CALL, "call up", UP, 0}, {RETURN, "return", 0, 0},
    [DOWN] = {SLEEP, "decrement", 0, 0}, {RETURN, "return", 0, 0},
    [UP] = {DO, "increment", 0, 0}, {RETURN, "return", 0, 0},
};

/* A thread's `value` is its ticket, and a customer's `count` whether that was served before. */
static Outcome act(const Machine *machine, uint8_t *shared, Thread *me, Thread *all) {
  uint8_t *semaphore = &shared[me->argument == DONE ? DONE + 2 * me->value : me->argument];
  switch (me->at) {
    case MAIN_AGAIN: return all[machine->threads - 1].started ? NEXT : JUMP;
    case DRAW: me->value = shared[NEXT_TICKET], shared[NEXT_TICKET] += machine->fixed; break;
    case ADVANCE:
      if (!machine->fixed) shared[NEXT_TICKET] = me->value + 1;
      break;
    case ENQUEUE: shared[QUEUE + shared[SEATED]++] = me->value; break;
    case SERVE:
      me->count = shared[SERVED + 2 * me->value], shared[SERVED + 2 * me->value] = true;
      me->value = 0;
      break;
    case CHECK: return me->count ? FAIL : NEXT;
    case DEQUEUE:
      me->value = shared[QUEUE];
      memmove(&shared[QUEUE], &shared[QUEUE + 1], BARBERS - 1);
      shared[QUEUE + BARBERS - 1] = 0, shared[SEATED]--;
      break;
    case DOWN: return (*semaphore)-- ? NEXT : BLOCK;
    case UP:
      ++*semaphore;
      if (me->argument == DONE) me->value = 0;
      break;
  }
  return NEXT;
}

TB_PLUGIN(loader) {
  static const uint8_t shared[MAX_SHARED] = {
      [ROOM] = 20, [SOFA] = 4, [CHAIR] = BARBERS, [STAFF] = 3, [QUEUE_LOCK] = 1};
  const int customers = (int)tb_param_int(loader, "customers", 9, 1, MAX_CUSTOMERS);
  const int threads = 1 + STAFF_THREADS + customers;
  Machine machine = {code, STATEMENTS, DONE + 2 * customers, threads, {MAIN}, {0}, {0}, 0};
  for (int i = 1; i < threads; i++) {
    machine.entry[i] = i <= BARBERS ? BARBER : i == STAFF_THREADS ? CASHIER : CUSTOMER;
    machine.is_daemon[i] = i <= STAFF_THREADS;
  }
  return define_machine(loader, "barbershop", &machine, shared);
}
