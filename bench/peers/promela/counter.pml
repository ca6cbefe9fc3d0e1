/* examples/python/lock_free_counter.py: 5 threads, 2 increments each, a version modulo 8. */
byte val, ver, commits;

active [5] proctype worker() {
  byte v, x, done;
end:
  do
  :: d_step { done < 2; v = ver };
     x = val;
     d_step {
       if
       :: ver == v -> val = x + 1; ver = (v + 1) % 8; commits++; done++; assert(val == commits)
       :: else
       fi;
       v = 0; x = 0
     }
  od
}
