"""Loading what judging and the report need, which takes a second, while the steps run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from threading import Event, Thread

from harness.plan.model import Step
from harness.rules import rule_modules

HEAD_START_S = 0.3  # in which the first step starts, and the main thread needs the interpreter
FOR_WATCHED_STEPS = (
    *("harness.compare.traces.reading", "harness.compare.traces.pictures"),
    *("harness.compare.results.comparer", "harness.rules.base"),
)


def _load(is_watched: bool, has_ended: Event) -> None:
    has_ended.wait(HEAD_START_S)
    for name in (*FOR_WATCHED_STEPS, *rule_modules().values()) if is_watched else ():
        import_module(name)
    import_module("harness.report.write")
    from harness.report.page import PAGES

    for name in ("report.html", "head.html", "parts.html", "report.css"):
        PAGES.get_template(name)


@contextmanager
def loading_meanwhile(steps: Sequence[Step]) -> Iterator[None]:
    # NumPy changes the environment as it loads, which breaks a process that starts at that moment.
    import_module("numpy")
    has_ended = Event()
    thread = Thread(target=_load, args=[any(step.watch for step in steps), has_ended])
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
