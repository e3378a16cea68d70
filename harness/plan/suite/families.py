"""The steps that one entry of a suite stands for, and how other entries refer to them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from harness.plan.model import Step, safe_name
from tipc_common.errors import InputError, nearest, some

Labels = Mapping[str, str]
_SWITCHES = ("true", "false", "on", "off", "yes", "no")


class Families:
    """The steps planned so far, by the name under which the suite lists them."""

    def __init__(self) -> None:
        self.members: dict[str, list[Step]] = defaultdict(list)
        self.by_name: dict[str, Step] = {}
        self._indexed = cache(self._index)

    def add(self, family: str, steps: list[Step]) -> None:
        for step in steps:
            if self.by_name.setdefault(step.name, step) is not step:
                raise InputError(f"two steps are named {step.name}")
        self.members[family] += steps
        self._indexed.cache_clear()

    def _index(self, family: str, axes: tuple[str, ...]) -> dict[tuple[Any, ...], list[Step]]:
        index = defaultdict(list)
        for step in self.members[family]:
            index[tuple(step.labels.get(axis) for axis in axes)].append(step)
        return index

    def matching(self, name: str, labels: Labels) -> list[Step]:
        """Of a matrix, the steps that agree with `labels` on the axes that both have."""
        if name in self.by_name:
            return [self.by_name[name]]
        if not self.members.get(name):
            hint = nearest(name, [*filter(self.members.get, self.members), *self.by_name])
            raise InputError(f"no step named {name} comes before this one in this mode. {hint}")
        axes = tuple(axis for axis in self.members[name][0].labels if axis in labels)
        steps = self._indexed(name, axes).get(tuple(labels[axis] for axis in axes))
        if not steps:
            raise InputError(f"no step of {name} has this one's {' and '.join(axes)}")
        return steps

    def one(self, name: str, labels: Labels) -> Step:
        steps = self.matching(name, labels)
        if len(steps) > 1:
            raise InputError(f"{name} could be {some([step.name for step in steps])}; name one")
        return steps[0]


def instance_name(family: str, labels: Labels) -> str:
    def word(axis: str, value: str) -> str:
        if axis == "set" or (value[:1].isalpha() and value.lower() not in _SWITCHES):
            return value
        return f"{axis}_{value}" if value[:1].isalpha() else axis + value

    return safe_name("-".join([family, *(word(axis, value) for axis, value in labels.items())]))
