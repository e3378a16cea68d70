"""The list of observers."""

from __future__ import annotations

import os
from typing import Any

from .. import LOCATE_VARIABLE, VARIANT_VARIABLE
from ..watch.calls import CallWatcher
from .answers import AnswerObserver
from .clipping import ClippingObserver
from .data import DataObserver
from .exports import ExportObserver
from .gradients import GradientObserver
from .heap import HeapObserver
from .inference import InferenceObserver
from .library import PaddleLibrary, TorchLibrary
from .loads import LoadObserver
from .losses import LossObserver
from .notebook import NOTEBOOK
from .observer import Observer
from .parameters import ParameterObserver
from .resumes import ResumeObserver
from .schedules import ScheduleObserver
from .snapshots import SnapshotObserver
from .training import TrainingObserver

LIBRARIES = {"torch": TorchLibrary, "paddle": PaddleLibrary}
OBSERVERS = (
    *(ParameterObserver, GradientObserver, ClippingObserver, ScheduleObserver, LossObserver),
    *(TrainingObserver, DataObserver, LoadObserver, ResumeObserver, SnapshotObserver),
    *(AnswerObserver, HeapObserver),
    *(ExportObserver, InferenceObserver),  # the last one profiles the call, and so no other
)


def attach(calls: CallWatcher) -> None:
    """A run whose weights we perturb is not judged, so it is not observed."""
    if not calls.recorder.folder or os.environ.get(VARIANT_VARIABLE):
        return
    module = calls.framework.module
    library = NOTEBOOK.attempt("of the library", LIBRARIES[module.__name__], module)
    kinds: tuple[type[Observer], ...] = OBSERVERS
    if os.environ.get(LOCATE_VARIABLE):
        from ..locate.rerun import RerunObserver

        kinds = (RerunObserver,)
    made = [NOTEBOOK.attempt(kind.topic, kind, calls, library) for kind in kinds if library]
    listening = {
        moment: [
            (observer.topic, getattr(observer, moment))
            for observer in made
            if moment in vars(type(observer))
        ]
        for moment in vars(Observer)
        if moment.startswith(("before_", "after_"))
    }

    def tell(moment: str, *args: Any) -> None:
        with calls.recorder.guard:
            for topic, method in listening[moment]:
                try:
                    method(*args)
                except Exception as error:
                    NOTEBOOK.note_failure(topic, error)

    calls.tell_observers = tell
