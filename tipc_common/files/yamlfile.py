"""YAML files read into pydantic models, with errors that point at a line.

Scalars stay text until a model gives them a type, so `007` and `no` survive as they were typed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from tipc_common.errors import InputError, nearest, some
from tipc_common.files.text import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 40
MAX_VALUES = 200_000

Keys = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)
Share = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Section(BaseModel):
    """A mapping whose unknown keys are errors. A key left empty takes its default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
    ignored_keys: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        for key in given:
            if key not in known and key not in cls.ignored_keys:
                context = {"key": str(key), "hint": nearest(str(key), known | cls.ignored_keys)}
                raise PydanticCustomError("unknown_key", "no such key. {hint}", context)
        return {key: value for key, value in given.items() if value is not None}


class _TextLoader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def _refuse(problem: str, mark: Any) -> None:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_limits(text: str) -> None:
    """Count what aliases would expand to, without expanding them."""
    values = 0
    sizes = dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _TextLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                _refuse(f"*{event.anchor} contains itself", event.start_mark)
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            values += 1
            sizes[anchor] = values - before
        else:
            values += 1
        if len(opened) > MAX_DEPTH:
            _refuse(f"nested deeper than the limit of {MAX_DEPTH}", event.start_mark)
        if values > MAX_VALUES:
            _refuse(f"expands past the limit of {MAX_VALUES:,} values", event.start_mark)


def _check_repeats(node: yaml.Node | None) -> None:
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                _refuse(f"the key {key.value} is given twice", key.start_mark)
            seen.add(str(key.value))
            _check_repeats(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_repeats(item)


def _unshared(value: Any) -> Any:
    """Aliases share objects; a copy each lets one be overridden alone."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Document:
    source: str
    data: Any
    root: yaml.Node | None

    def where(self, keys: Keys) -> str:
        """`file:line` of the deepest of these keys that the file holds."""
        node = self.root
        line = 0
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                for name, value in node.value:
                    if name.value == key:
                        node = value
                        line = name.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and key in range(len(node.value)):
                node = node.value[key]
                line = node.start_mark.line
        return f"{self.source}:{line + 1}"

    def validate(self, model: type[Model], where: Callable[[Keys], str] | None = None) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                keys = list(problem["loc"])
                if problem["type"] == "unknown_key":
                    keys.append(problem["ctx"]["key"])
                message = problem["msg"].removeprefix("Value error, ")
                if problem["type"] == "model_type":
                    message = "expected keys and values"
                if isinstance(problem["input"], str):
                    message += f" (found {problem['input'][:60]!r})"
                place = (where or self.where)(keys)
                problems.append(f"{place}: {'.'.join(map(str, keys)) or 'top level'}: {message}")
            raise InputError(some(problems, separator="\n")) from None


def parse_yaml(text: str, source: str) -> Document:
    try:
        _check_limits(text)
        root = yaml.compose(text, _TextLoader)
        _check_repeats(root)
        return Document(source, _unshared(yaml.load(text, _TextLoader)), root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = "\t" in "".join(text.splitlines()[line : line + 1])
        hint = "; YAML is indented with spaces, not tabs" if tabbed else ""
        raise InputError(f"{source}:{line + 1}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: not YAML: {' '.join(str(error).split())}") from None


def read_yaml(path: Path) -> Document:
    document = parse_yaml(read_text(path, MAX_BYTES), str(path))
    if not isinstance(document.data, dict):
        found = "is empty" if document.data is None else "does not hold keys and values"
        raise InputError(f"{path} {found}")
    return document
