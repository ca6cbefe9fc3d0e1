"""Threads of a C program that wait for ever while others go on, against a brute-force search."""

import random

import pytest

import tiebreak as tb

SOURCE = """
#include <pthread.h>
#include <semaphore.h>
sem_t semaphores[2];
_Atomic int beat;

/* "a" and "b" wait, "A" and "B" post, "." touches something else, and "*" starts again. */
void *obey(void *script) {
  for (char *at = script; *at; at = *at == '*' ? script : at + 1)
    if (*at == '.') beat = !beat;
    else if (*at >= 'a') sem_wait(&semaphores[*at - 'a']);
    else if (*at != '*') sem_post(&semaphores[*at - 'A']);
  return 0;
}

int main(int count, char **scripts) {
  pthread_t threads[4];
  sem_init(&semaphores[0], 0, 1), sem_init(&semaphores[1], 0, 0);
  for (int at = 1; at < count; at++) pthread_create(&threads[at], 0, obey, scripts[at]);
  for (int at = 1; at < count; at++) pthread_join(threads[at], 0);
}
"""

# A loop gives back no more than it takes, so that the states are finite.
SCRIPTS = ["aA*", "aB*", "bA*", "a.A*", ".*", ".*", "aA", "aB", "bA", "B", "a", "baAB", "Bab"]


def moves(scripts, state):
    places, counts = state
    for thread, (script, at) in enumerate(zip(scripts, places, strict=True)):
        letter = script[at : at + 1]
        changes = [letter == own.upper() or -(letter == own) for own in "ab"]
        after = tuple(count + change for count, change in zip(counts, changes, strict=True))
        if letter and min(after) >= 0:
            following = 0 if letter == "*" else at + 1
            yield thread, ((*places[:thread], following, *places[thread + 1 :]), after)


def reached(scripts, start):
    states = [start]
    for state in states:
        states += {after for _, after in moves(scripts, state)}.difference(states)
    return states


def has_deadlock(scripts):
    for state in reached(scripts, ((0,) * len(scripts), (1, 0))):
        movers = {thread for each in reached(scripts, state) for thread, _ in moves(scripts, each)}
        if any(at < len(scripts[own]) and own not in movers for own, at in enumerate(state[0])):
            return True
    return False


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("deadlocks") / "scripts.c"
    path.write_text(SOURCE)
    return path


@pytest.mark.parametrize("seed", range(30))
def test_a_thread_is_deadlocked_if_and_only_if_it_never_moves_again(source, seed):
    chance, is_deadlocked = random.Random(seed), seed % 2 == 1
    while has_deadlock(scripts := chance.choices(SCRIPTS, k=3)) != is_deadlocked:
        pass
    model = tb.load(source, args=scripts)
    expected = ("found", "deadlock") if is_deadlocked else ("exhausted", None)
    for options in {}, {"strategy": "bfs"}, {"strategy": "dfs"}, {"workers": 2}:
        result = tb.check(model, seed=seed, **options)
        assert (result.verdict, result.property) == expected, scripts
