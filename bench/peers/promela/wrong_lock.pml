/* tb.subjects.wrong_lock(1, 20). */
#define INCREMENTERS 20
#define lock(l) d_step { !l; l = true }
#define increment t = v; d_step { v = t + 1; t = 0 }
byte v;
bool a, b;

proctype checker() {
  byte x, y, t;
  lock(a); x = v; increment; y = v; assert(y == x + 1); a = false
}

proctype incrementer() {
  byte t;
  lock(b); increment; b = false
}

init {
  byte i;
  run checker();
  do
  :: atomic { i < INCREMENTERS; run incrementer(); i++ }
  :: i == INCREMENTERS -> break
  od
}
