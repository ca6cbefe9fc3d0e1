"""Answers the search's questions about a run in words, for its traces and its errors."""

from typing import Any

from ..._native import Site, UsageError
from . import words
from .outsiders import ADVICE
from .runtime import Runtime
from .sites import Origin, number_of, origin_of, places


class ReportingRuntime(Runtime):
    def access(self, site: Site, operands: tuple[Any, ...]) -> tuple[str, str, str | None]:
        return words.row(
            words.caller(), words.note_on(site, operands, words.caller()), self._task()
        )

    def here(self, note: str | None) -> tuple[str, str, str | None]:
        return words.row(words.caller(), note, self._task())

    def _task(self) -> str | None:
        return next(filter(None, (loop.name_of_current_task() for loop in self._loops)), None)

    def leak(self, site: int) -> str:
        _, file, line = places[site]
        if self._locks.outsiders.have_got_work():
            return f"{words.source_of((file, line))} did not repeat itself, and {ADVICE}"
        if origin_of(file) is Origin.LIBRARY:
            return (
                f"{file}:{line}, `{words.text_of((file, line))}`, did something else when the same "
                "schedule was run again, so state leaks from one run to the next. If that package "
                "fills a cache on first use, call the scenario's function once before the search"
            )
        return (
            f"{words.source_of((file, line))}, `{words.text_of((file, line))}`, did something else "
            "when the same schedule was run again. Either state leaks from one run to the next, or "
            "the code depends on chance. Make all state anew inside the scenario, and fill caches "
            "before it"
        )

    def endless(self, thread: int) -> tuple[str, str, str]:
        line = self._threads.members[thread].last_line
        return (
            words.source_of(line),
            words.text_of(line),
            f"the run never ends: {self._waits('is')}",
        )

    def _waits(self, verb: str) -> str:
        lines = [
            (name, each.last_line)
            for name, each in zip(self.thread_names(), self._threads.members, strict=True)
            if not each.has_ended
        ]
        tasks = [
            (name, words.users_line(stack)) for loop in self._loops for name, stack in loop.stuck
        ]
        return ", ".join(
            f"{name} {verb} at {words.source_of(line)}" if line else f"{name} waits"
            for name, line in [*lines, *tasks]
        )

    def descriptions(self, stops: list[Any], is_deadlocked: bool, freeing: list[int]) -> list[str]:
        if is_deadlocked and self._locks.outsiders.have_got_work():
            raise UsageError(f"{self._waits('waits')}, and {ADVICE}")
        texts = [words.description(option, stop, passed, freeing) for option, stop, passed in stops]
        if is_deadlocked:
            texts[-1] = texts[-1].partition("stops at")[0].partition("ends")[0] + self._waits(
                "waits"
            )
        known = "".join(text for text, finding in self._findings.items() if finding)
        return [known + own for own in texts[:1]] + texts[1:]

    def parse(
        self, description: str
    ) -> tuple[int | None, tuple[int, int] | None, list[int], list[int]]:
        """Gives the arguments of `words.description`."""
        for text, finding in self._findings.items():
            if description.startswith(text):
                description = description.removeprefix(text)
                finding.note()
                finding.adopt()
        option, stop, passed = words.parse(description)
        texts = [*passed, *([stop[0]] if stop else [])]
        self._named.update(text.partition("+")[0] for text in texts)
        numbers = {text: number_of(text.removesuffix(words.FREES)) for text in texts}
        freeing = [numbers[text] for text in texts if text.endswith(words.FREES)]
        return (
            option,
            stop and (numbers[stop[0]], stop[1]),
            [numbers[own] for own in passed],
            freeing,
        )

    def thread_names(self) -> list[str]:
        return self._threads.names()
