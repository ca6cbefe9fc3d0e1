/* Agents sell up to `tickets` tickets for `tickets - cushion` seats, and stop too late. Repaired,
 * an agent tests and sells in one step.
 *
 * Parameters: tickets (10), cushion (1) and fixed (0). */
#include "machine.h"

enum { SOLD, STOP, SHARED };
enum { TICKETS, CUSHION };

enum {
  MAIN, MAIN_IF_STOP, MAIN_START, MAIN_AGAIN, MAIN_UNDO, MAIN_READ, MAIN_ASSERT, MAIN_END,
  AGENT, AGENT_SELL, AGENT_READ, AGENT_IF_ROOM, AGENT_STOP, AGENT_END,
  ADJUST, ADJUST_WRITE, ADJUST_RETURN,
  READ, READ_RETURN,
  STATEMENTS
};

enum { UP = 1, DOWN };

static const Statement code[STATEMENTS] = {
    [MAIN] = {IF, "all started?", MAIN_READ, 0},
    [MAIN_IF_STOP] = {IF, "stop?", MAIN_UNDO, 0},
    [MAIN_START] = {START, "start an agent", 0, 0},
    [MAIN_AGAIN] = {GOTO, "again", MAIN, 0},
    [MAIN_UNDO] = {CALL, "call adjust(-1)", ADJUST, DOWN},
    [MAIN_READ] = {CALL, "call read", READ, 0},
    [MAIN_ASSERT] = {ASSERT, "assert sold <= seats", 0, 0},
    [MAIN_END] = {END, "", 0, 0},

    [AGENT] = {IF, "repaired?", AGENT_END, 0},
    [AGENT_SELL] = {CALL, "call adjust(+1)", ADJUST, UP},
    [AGENT_READ] = {CALL, "call read", READ, 0},
    [AGENT_IF_ROOM] = {IF, "sold <= seats?", AGENT_END, 0},
    [AGENT_STOP] = {DO, "stop = true", 0, 0},
    [AGENT_END] = {END, "", 0, 0},

    [ADJUST] = {CALL, "call read", READ, 0},
    [ADJUST_WRITE] = {DO, "write sold", 0, 0},
    [ADJUST_RETURN] = {RETURN, "return", 0, 0},

    [READ] = {DO, "read sold", 0, 0},
    [READ_RETURN] = {RETURN, "return", 0, 0},
};

static Outcome act(const Machine *machine, uint8_t *shared, Thread *me, Thread *all) {
  const int seats = machine->size[TICKETS] - machine->size[CUSHION], sold = me->value;
  me->value = 0;
  switch (me->at) {
    case MAIN: return all[machine->threads - 1].started ? JUMP : NEXT;
    case MAIN_IF_STOP: return shared[STOP] ? JUMP : NEXT;
    case MAIN_ASSERT: return sold <= seats ? NEXT : FAIL;
    case AGENT:
      if (!machine->fixed) return NEXT;
      if (shared[SOLD] < seats) shared[SOLD]++; else shared[STOP] = true;
      return JUMP;
    case AGENT_IF_ROOM: return sold <= seats ? JUMP : NEXT;
    case AGENT_STOP: shared[STOP] = true; break;
    case ADJUST_WRITE:
      if (!machine->fixed) shared[SOLD] = me->argument == UP ? sold + 1 : sold - 1;
      break;
    case READ: me->value = shared[SOLD]; break;
  }
  return NEXT;
}

TB_PLUGIN(loader) {
  static const uint8_t shared[SHARED];
  const int tickets = (int)tb_param_int(loader, "tickets", 10, 1, MAX_THREADS - 1);
  const int cushion = (int)tb_param_int(loader, "cushion", 1, 0, tickets);
  Machine machine = {code, STATEMENTS, SHARED, 1 + tickets, {MAIN}, {0}, {tickets, cushion}, 0};
  memset(machine.entry + 1, AGENT, tickets);
  return define_machine(loader, "airline", &machine, shared);
}
