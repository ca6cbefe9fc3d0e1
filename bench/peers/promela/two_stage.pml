/* tb.subjects.two_stage(10, 1). */
#define WRITERS 10
#define lock(l) d_step { !l; l = true }
byte d1, d2;
bool first, second;

proctype writer() {
  byte t;
  lock(first); d1 = 1; first = false;
  lock(second); t = d1; d_step { d2 = t + 1; t = 0 }; second = false
}

proctype reader() {
  byte x, y;
  lock(first);
  if
  :: d1 == 0 -> first = false
  :: else -> x = d1; first = false; lock(second); y = d2; second = false; assert(y == x + 1)
  fi
}

init {
  byte i;
  do
  :: atomic { i < WRITERS; run writer(); i++ }
  :: atomic { i == WRITERS; run reader(); break }
  od
}
