"""An object in a scenario dies when it would in a real run, and other threads can see that."""

import functools
import gc
import threading
import weakref
from types import SimpleNamespace

import pytest
from scenario_checks import beside, check, outcomes

import tiebreak as tb


class Session:
    count = 0

    def close(self):
        pass


def by_reference(thing):
    reference = weakref.ref(thing, lambda _: None)
    return lambda: reference() is not None


def by_value(thing):
    cache = weakref.WeakValueDictionary(key=thing)
    return lambda: "key" in cache


def by_key(thing):
    cache = weakref.WeakKeyDictionary({thing: 1})
    return lambda: bool(len(cache))


def by_method(thing):
    method = weakref.WeakMethod(thing.close)
    return lambda: method() is not None


def by_proxy(thing):
    proxy = weakref.proxy(thing)

    def is_alive():
        try:
            return proxy.count == 0
        except ReferenceError:
            return False

    return is_alive


def by_finalize(thing):
    finalizer = weakref.finalize(thing, int)
    return lambda: finalizer.alive


def drop_item(owner):
    owner.held.clear()


def drop_list(owner):
    owner.held = None


def drop_in_a_loop(owner):
    while owner.held:
        owner.held = []


def drop_local(owner):
    held, owner.held, turns = owner.held, None, 2
    while turns:
        turns -= 1
    del held


def drop_after_a_lock(owner):
    held, owner.held = owner.held, None
    threading.Lock().acquire()
    del held


WATCHES = [by_reference, by_value, by_key, by_method, by_proxy, by_finalize]
DROPS = [drop_item, drop_list, drop_in_a_loop, drop_local, drop_after_a_lock]


@pytest.mark.parametrize("drop", DROPS)
@pytest.mark.parametrize("watch", WATCHES)
def test_an_object_can_die_between_two_looks(watch, drop):
    def look_twice():
        owner = SimpleNamespace(held=[Session()])
        is_alive = watch(owner.held[0])
        looks = beside(lambda: drop(owner), lambda: (is_alive(), is_alive()))
        return *looks, is_alive()

    assert outcomes(look_twice) == {(True, True, False), (True, False, False), (False,) * 3}


@pytest.mark.parametrize("drop", DROPS)
def test_a_finalizer_runs_at_once(drop):
    class Noisy:
        def __init__(self, log):
            self.log = log

        def __del__(self):
            self.log.append("freed")

    def scenario():
        log = []
        owner = SimpleNamespace(held=[Noisy(log)])
        beside(lambda: log.append("other"), lambda: (drop(owner), log.append("dropped")))
        return log.index("freed") < log.index("dropped"), log.index("other")

    assert outcomes(scenario) == {(True, 0), (True, 1), (True, 2)}


def test_an_object_that_dies_under_a_lock_is_seen_to_die_there():
    def scenario():
        lock, owner = threading.Lock(), [Session()]
        is_alive = by_reference(owner[0])

        def drop():
            held = owner.pop()
            lock.acquire()
            del held
            lock.release()

        def look():
            with lock:
                return is_alive(), is_alive()

        return beside(drop, look)

    assert outcomes(scenario) == {(True, True), (False, False)}


def test_an_object_can_die_just_after_a_start_or_a_release():
    def after_a_start():
        session, looks = Session(), []
        is_alive = by_reference(session)
        thread = threading.Thread(target=lambda: looks.extend([is_alive(), is_alive()]))
        thread.start()
        del session
        thread.join()
        return tuple(looks)

    def after_a_release():
        owner, lock = [Session()], threading.Lock()
        is_alive = by_reference(owner[0])

        def drop():
            session = owner.pop()
            lock.release()
            del session

        lock.acquire()
        return beside(drop, lambda: lock.acquire() and (is_alive(), is_alive()))

    for scenario in after_a_start, after_a_release:
        assert outcomes(scenario) == {(True, True), (True, False), (False, False)}


def test_a_proxy_races_with_its_object():
    def scenario():
        session = Session()
        proxy = weakref.proxy(session)
        beside(
            lambda: setattr(proxy, "count", proxy.count + 1),
            lambda: setattr(session, "count", session.count + 1),
        )
        return session.count

    assert outcomes(scenario) == {1, 2}


@pytest.mark.parametrize("drop", DROPS)
def test_a_race_with_an_objects_death_replays_from_a_file(drop, tmp_path):
    def scenario():
        owner = SimpleNamespace(held=[Session()])
        is_alive = by_reference(owner.held[0])
        assert beside(lambda: drop(owner), lambda: is_alive() == is_alive())

    check(scenario).trace.save(tmp_path / "trace")
    assert tb.replay(tb.Scenario(scenario), tmp_path / "trace").verdict == "found"


@pytest.mark.parametrize("watch", [by_reference, by_value, by_key, by_proxy, by_finalize])
def test_a_loop_can_wait_for_an_object_to_die(watch):
    def scenario():
        owner = [Session()]
        is_alive = watch(owner[0])

        def wait():
            while is_alive():
                pass

        return beside(owner.clear, wait)

    assert outcomes(scenario) == {None}


@pytest.mark.parametrize("watch", WATCHES)
def test_an_object_that_is_left_to_the_collector_spoils_a_proof(watch):
    def scenario(drop):
        owner = [Session()]
        owner[0].peers = []
        owner[0].peers.append(owner[0])
        is_alive = watch(owner[0])
        drop(owner)
        assert is_alive() == (drop in (len, list.clear))

    left = check(functools.partial(scenario, list.clear))
    assert left.reason == "sampled_inputs" and "class Session dies whenever" in str(left)
    for drop in len, lambda owner: (owner.clear(), gc.collect()):
        assert check(functools.partial(scenario, drop)).verdict == "exhausted"
