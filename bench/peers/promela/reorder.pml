/* tb.subjects.reorder(14, 1), without main's joins, which come after the bug. */
#define SETTERS 14
short a, b;

proctype setter() { a = 1; b = -1 }

proctype checker() {
  if
  :: a == 0 -> if :: b == 0 -> goto fine :: else fi
  :: else
  fi;
  if
  :: a == 1 -> if :: b == -1 -> goto fine :: else fi
  :: else
  fi;
  assert(false);
fine:
  skip
}

init {
  byte i;
  do
  :: atomic { i < SETTERS; run setter(); i++ }
  :: atomic { i == SETTERS; run checker(); break }
  od
}
