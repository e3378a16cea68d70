"""Small, seeded changes of the source."""

import ast
import copy
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.prove.faults import Edit, Fault
from harness.prove.faults.source import Source, Statement, expressions

MAX_SHOWN = 70
OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_PAIRS = [("min", "max"), ("any", "all"), ("floor", "ceil"), ("argmax", "argmin"), ("sum", "mean")]
FUNCTIONS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def _with(node: Any, **fields: object) -> ast.AST:
    changed: ast.AST = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _variants(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each is a node, and what takes its place."""
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in OPERATORS:
            yield node, _with(node, op=OPERATORS[type(op)]())
        case ast.Compare(ops=[first, *rest]):
            yield node, _with(node, ops=[OPERATORS[type(first)](), *rest])
        case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert(), operand=operand):
            yield node, operand
        case ast.Constant(value=bool(value)):
            yield node, ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield node, ast.Constant(value + 1)
        case ast.Constant(value=float(value)):
            yield node, ast.Constant(float(f"{value * 1.5:.6g}") or 1.0)
        case ast.Call(func=ast.Name(id=name) as called) if name in FUNCTIONS and name != "sum":
            yield called, _with(called, id=FUNCTIONS[name])
        case ast.Call(func=ast.Attribute(attr=name) as called) if name in FUNCTIONS:
            yield called, _with(called, attr=FUNCTIONS[name])
        case ast.If(test=test) | ast.IfExp(test=test) if not isinstance(
            test, ast.Compare | ast.UnaryOp
        ):
            yield test, ast.UnaryOp(ast.Not(), test)
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if is_call or isinstance(node, ast.AugAssign | ast.Continue | ast.Break):
        yield node, ast.Pass()


def _short(code: str) -> str:
    line = " ".join(code.split())
    return line if len(line) <= MAX_SHOWN else f"{line[: MAX_SHOWN - 3]}..."


def _fault(source: Source, statement: Statement, old: ast.AST, new: ast.AST, name: str) -> Fault:
    start, end = source.positions.get_text_range(old, padded=False)
    text = ast.unparse(new)
    if isinstance(new, ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp):
        text = f"({text})"  # its operator may bind less tightly than the old one
    edit = Edit(source.path, source.text, start, end, text, statement.lines, statement.constant)
    change = f"{_short(source.text[start:end])} -> {_short(ast.unparse(new))}"
    return Fault("mutant", f"{name}:{getattr(old, 'lineno', 0)}", change, edit)


def mutants(
    sources: Sequence[Source], count: int, seed: int, name_of: Callable[[Path], str]
) -> list[Fault]:
    """Every possible one is as likely to be drawn, whether or not a step reaches it."""
    possible = [
        (source, statement, *pair)
        for source in sources
        for statement in source.statements
        for node in expressions(statement.node)
        for pair in _variants(node)
    ]
    random.Random(seed).shuffle(possible)
    return [_fault(*chosen, name_of(chosen[0].path)) for chosen in possible[:count]]
