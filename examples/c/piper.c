/* Producers and consumers share a ring under a monitor. A producer that wakes does not test again,
 * so it may find the ring full. It asserts that it does not, which gives the distances a target.
 * Repaired, it waits in a loop.
 *
 * Parameters: rounds (2), pairs (8), slots (4) and fixed (0). */
#include "machine.h"

enum { FIRST, LAST, LOCKED, SHARED };
enum { ROUNDS, SLOTS };

enum {
  MAIN, MAIN_AGAIN, MAIN_END,
  CONSUMER, CONSUMER_AGAIN, CONSUMER_END,
  PRODUCER, PRODUCER_AGAIN, PRODUCER_END,
  TAKE, TAKE_IF_ITEM, TAKE_WAIT, TAKE_AGAIN, TAKE_ITEM, TAKE_LEAVE, TAKE_RETURN,
  PUT, PUT_IF_ROOM, PUT_WAIT, PUT_AGAIN, PUT_ASSERT, PUT_ITEM, PUT_LEAVE, PUT_RETURN,
  WAIT, WAIT_ASLEEP, WAIT_LOCK, WAIT_RETURN,
  LEAVE, LEAVE_UNLOCK, LEAVE_RETURN,
  LOCK, LOCK_RETURN,
  STATEMENTS
};

static const Statement code[STATEMENTS] = {
    [MAIN] = {START, "start a thread", 0, 0},
    [MAIN_AGAIN] = {IF, "more to start?", MAIN, 0},
    [MAIN_END] = {END, "", 0, 0},

    [CONSUMER] = {CALL, "call take", TAKE, 0},
    [CONSUMER_AGAIN] = {IF, "another round?", CONSUMER, 0},
    [CONSUMER_END] = {END, "", 0, 0},

    [PRODUCER] = {CALL, "call put", PUT, 0},
    [PRODUCER_AGAIN] = {IF, "another round?", PRODUCER, 0},
    [PRODUCER_END] = {END, "", 0, 0},

    [TAKE] = {CALL, "call lock", LOCK, 0},
    [TAKE_IF_ITEM] = {IF, "an item?", TAKE_ITEM, 0},
    [TAKE_WAIT] = {CALL, "call wait", WAIT, 0},
    [TAKE_AGAIN] = {GOTO, "test again", TAKE_IF_ITEM, 0},
    [TAKE_ITEM] = {DO, "first += 1", 0, 0},
    [TAKE_LEAVE] = {CALL, "call leave", LEAVE, 0},
    [TAKE_RETURN] = {RETURN, "return", 0, 0},

    [PUT] = {CALL, "call lock", LOCK, 0},
    [PUT_IF_ROOM] = {IF, "room?", PUT_ITEM, 0},
    [PUT_WAIT] = {CALL, "call wait", WAIT, 0},
    [PUT_AGAIN] = {IF, "repaired?", PUT_IF_ROOM, 0},
    [PUT_ASSERT] = {ASSERT, "assert room", 0, 0},
    [PUT_ITEM] = {DO, "last += 1", 0, 0},
    [PUT_LEAVE] = {CALL, "call leave", LEAVE, 0},
    [PUT_RETURN] = {RETURN, "return", 0, 0},

    [WAIT] = {DO, "unlock and sleep", 0, 0},
    [WAIT_ASLEEP] = {SLEEP, "wake", 0, 0},
    [WAIT_LOCK] = {CALL, "call lock", LOCK, 0},
    [WAIT_RETURN] = {RETURN, "return", 0, 0},

    [LEAVE] = {DO, "notify all", 0, 0},
    [LEAVE_UNLOCK] = {DO, "unlock", 0, 0},
    [LEAVE_RETURN] = {RETURN, "return", 0, 0},

    [LOCK] = {DO, "lock", 0, 0},
    [LOCK_RETURN] = {RETURN, "return", 0, 0},
};

/* A thread's `count` is its finished rounds, and its `value` whether it is asleep. */
static Outcome act(const Machine *machine, uint8_t *shared, Thread *me, Thread *all) {
  const int slots = machine->size[SLOTS];
  const bool has_room = (shared[LAST] + 1) % slots != shared[FIRST];
  switch (me->at) {
    case MAIN_AGAIN: return all[machine->threads - 1].started ? NEXT : JUMP;
    case CONSUMER_AGAIN:
    case PRODUCER_AGAIN: return ++me->count < machine->size[ROUNDS] ? JUMP : NEXT;
    case TAKE_IF_ITEM: return shared[FIRST] != shared[LAST] ? JUMP : NEXT;
    case TAKE_ITEM: shared[FIRST] = (shared[FIRST] + 1) % slots; break;
    case PUT_IF_ROOM: return has_room ? JUMP : NEXT;
    case PUT_AGAIN: return machine->fixed ? JUMP : NEXT;
    case PUT_ASSERT: return has_room ? NEXT : FAIL;
    case PUT_ITEM: shared[LAST] = (shared[LAST] + 1) % slots; break;
    case WAIT: shared[LOCKED] = false, me->value = true; break;
    case WAIT_ASLEEP: return me->value ? BLOCK : NEXT;
    case LEAVE:
      for (int i = 0; i < machine->threads; i++) all[i].value = false;
      break;
    case LEAVE_UNLOCK: shared[LOCKED] = false; break;
    case LOCK: return shared[LOCKED]++ ? BLOCK : NEXT;
  }
  return NEXT;
}

TB_PLUGIN(loader) {
  static const uint8_t shared[SHARED];
  const int rounds = (int)tb_param_int(loader, "rounds", 2, 1, 255);
  const int pairs = (int)tb_param_int(loader, "pairs", 8, 1, (MAX_THREADS - 1) / 2);
  const int slots = (int)tb_param_int(loader, "slots", 4, 2, 255);
  Machine machine = {code, STATEMENTS, SHARED, 1 + 2 * pairs, {MAIN}, {0}, {rounds, slots}, 0};
  for (int i = 1; i < machine.threads; i++) machine.entry[i] = i % 2 ? CONSUMER : PRODUCER;
  return define_machine(loader, "piper", &machine, shared);
}
