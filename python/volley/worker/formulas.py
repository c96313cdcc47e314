"""Translates a row function that only does arithmetic into a formula, which C works out without calling it.

Every instruction must be one that has no side effect. So when C cannot be sure of a row's result, the
function is simply called on that row.
"""

from __future__ import annotations

import dis
import math
import sys
from collections import ChainMap, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pyarrow as pa
from pyarrow import types
from pyspark.sql.types import Row

from volley._native.values import Column, Dialect, Formula

_OPERATORS = {"+", "-", "*", "/", "//", "%", "**", "&", "|", "^"}
_OF_ONE_NUMBER = (
    *(abs, bool, float, int, round, math.ceil, math.floor, math.isnan),
    *(math.exp, math.log, math.log1p, math.log2, math.log10, math.sqrt, math.sin, math.cos, math.tanh),
)
_UNARY = {"UNARY_NEGATIVE": "negate", "UNARY_NOT": "not", "TO_BOOL": "bool"}
# Versions differ in where they put the NULL that goes with a call, so it is never put on the stack.
_IGNORED = {"RESUME", "NOP", "PRECALL", "PUSH_NULL", "COPY_FREE_VARS", "EXTENDED_ARG"}


class _NoFormula(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Known:
    """An object that is the same for every row of the batch."""

    value: Any


@dataclass(frozen=True, eq=False)
class _Argument:
    array: pa.Array


_Value = int | _Known | _Argument | None  # an int is a register; None is what cannot be used


class _Translator:
    """Follows the bytecode once, from top to bottom. Each result gets a register of its own."""

    def __init__(self, function: FunctionType, arguments: Sequence[pa.Array], dialect: Dialect) -> None:
        self._function = function
        self._dialect = dialect
        self._sources: list[Any] = [None]  # of each register: a constant or a Column
        self._registers: dict[_Known | _Argument, int] = {}
        self._steps: list[list[Any]] = []
        # The local variables, and then the stack. None where the code cannot be reached from above.
        self._state: list[_Value] | None = [*map(_Argument, arguments)]
        self._state += [None] * (function.__code__.co_nlocals - len(arguments))
        self._jumps: dict[int, list[tuple[list[Any], list[_Value]]]] = defaultdict(list)  # by target

    def formula(self) -> Formula:
        for instruction in _instructions(self._function.__code__):
            if instruction.offset in self._jumps:
                self._join(instruction.offset)
            if self._state is None:
                raise _NoFormula  # an exception handler
            if instruction.opname not in _IGNORED:
                self._follow(instruction, self._state)
        return Formula(tuple(self._sources), tuple(self._steps))

    def _follow(self, instruction: dis.Instruction, stack: list[_Value]) -> None:
        name, operand = instruction.opname.replace("_FORWARD", ""), instruction.argval
        match name:
            case "LOAD_CONST":
                stack.append(_Known(operand))
            case "LOAD_GLOBAL":
                function: Any = self._function  # mypy loses sight of its __builtins__
                names = function.__globals__, function.__builtins__
                stack.append(_Known(ChainMap(*names)[operand]))
            case "LOAD_DEREF" if self._function.__closure__:
                cell = self._function.__closure__[self._function.__code__.co_freevars.index(operand)]
                stack.append(_Known(cell.cell_contents))
            case _ if set(verbs := name.removesuffix("_CHECK").split("_")) <= {"LOAD", "STORE", "FAST"}:
                for verb, variable in zip(verbs[::2], operand if verbs[2:] else [operand], strict=True):
                    self._access(verb, self._function.__code__.co_varnames.index(variable), stack)
            case "LOAD_ATTR" | "LOAD_METHOD":
                stack[-1] = _attribute(stack[-1], operand)
            case "BINARY_SUBSCR":
                stack[-2:] = [_item(*stack[-2:])]
            case "BINARY_OP" if (sign := instruction.argrepr.removesuffix("=")) in _OPERATORS:
                stack[-2:] = [self._emit(sign, *stack[-2:])]
            case "COMPARE_OP":
                stack[-2:] = [self._emit(operand, *stack[-2:])]
            case "IS_OP" if isinstance(stack[-1], _Known) and stack[-1].value is None:
                is_none = self._emit("is None", stack[-2])
                stack[-2:] = [self._emit("not", is_none) if operand else is_none]
            case _ if name in _UNARY:
                stack[-1] = self._emit(_UNARY[name], stack[-1])
            case "CALL":
                stack[-operand - 1 :] = [self._call(*stack[-operand - 1 :])]
            case "COPY":
                stack.append(stack[-operand])
            case "SWAP":
                stack[-1], stack[-operand] = stack[-operand], stack[-1]
            case "POP_TOP":
                stack.pop()
            case "RETURN_VALUE" | "RETURN_CONST":
                self._emit("return", stack[-1] if name == "RETURN_VALUE" else _Known(operand))
                self._state = None
            case _ if "JUMP" in name and operand > instruction.offset:
                self._branch(name, operand, stack)
            case _:
                raise _NoFormula

    def _access(self, verb: str, variable: int, stack: list[_Value]) -> None:
        if verb == "STORE":
            stack[variable] = stack.pop()
        elif stack[variable] is None:
            raise _NoFormula  # it may be unbound
        else:
            stack.append(stack[variable])

    def _branch(self, name: str, target: int, stack: list[_Value]) -> None:
        match name:
            case "JUMP":
                self._jump("jump", 0, target, stack)
                self._state = None
            case "POP_JUMP_IF_TRUE" | "POP_JUMP_IF_FALSE":
                self._jump("jump if" if "TRUE" in name else "jump unless", stack.pop(), target, stack)
            case "POP_JUMP_IF_NONE" | "POP_JUMP_IF_NOT_NONE":
                is_none = self._emit("is None", stack.pop())
                self._jump("jump unless" if "NOT" in name else "jump if", is_none, target, stack)
            case "JUMP_IF_TRUE_OR_POP" | "JUMP_IF_FALSE_OR_POP":
                self._jump("jump if" if "TRUE" in name else "jump unless", stack[-1], target, stack)
                stack.pop()
            case _:
                raise _NoFormula

    def _jump(self, operation: str, condition: _Value, target: int, state: list[_Value]) -> None:
        self._emit(operation, condition)
        self._jumps[target].append((self._steps[-1], state.copy()))

    def _join(self, offset: int) -> None:
        """Where paths that meet hold different values, each moves its own into a shared register."""
        if self._state is not None:
            self._jump("jump", 0, offset, self._state)
        paths = self._jumps.pop(offset)
        joined = [
            values[0] if len(set(values)) == 1 else None if None in values else self._new_register(None)
            for values in zip(*(state for _, state in paths), strict=True)
        ]
        exits = []
        for jump, state in paths:
            moves = [(to, v) for to, v in zip(joined, state, strict=True) if to is not None and to != v]
            if moves:
                jump[1] = len(self._steps)
                self._steps += [["move", to, self._register(value), 0] for to, value in moves]
                self._emit("jump", 0)
            exits.append(self._steps[-1] if moves else jump)
        for jump in exits:
            jump[1] = len(self._steps)
        self._state = joined

    def _call(self, callee: _Value, *arguments: _Value) -> _Value:
        function: Any = callee.value if isinstance(callee, _Known) else None
        if len(arguments) == 1 and any(function is each for each in _OF_ONE_NUMBER):
            return self._emit(function.__name__, *arguments)
        if len(arguments) > 1 and (function is min or function is max):
            return reduce(lambda best, value: self._emit(function.__name__, best, value), arguments)
        raise _NoFormula

    def _emit(self, operation: str, *operands: _Value) -> int:
        result = self._new_register(None)
        self._steps.append([operation, result, self._register(operands[0]), self._register(operands[-1])])
        return result

    def _new_register(self, source: object) -> int:
        self._sources.append(source)
        return len(self._sources) - 1

    def _register(self, value: _Value) -> int:
        if value is None:
            raise _NoFormula
        if isinstance(value, int):
            return value
        if value not in self._registers:
            self._registers[value] = self._new_register(self._source(value))
        return self._registers[value]

    def _source(self, value: _Known | _Argument) -> object:
        if isinstance(value, _Known):
            if value.value is None or type(value.value) in (bool, int, float):
                return value.value
        elif any(test(value.array.type) for test in (types.is_floating, types.is_integer, types.is_boolean)):
            return Column(value.array, self._dialect)
        raise _NoFormula


def _attribute(owner: _Value, name: str) -> _Value:
    if isinstance(owner, _Known) and type(owner.value) is ModuleType:
        return _Known(vars(owner.value)[name])
    if isinstance(owner, _Argument) and not hasattr(Row, name) and not name.startswith("__"):
        return _item(owner, _Known(name))
    raise _NoFormula


def _item(owner: _Value, key: _Value) -> _Value:
    if isinstance(key, _Known) and type(key.value) in (int, str):
        if isinstance(owner, _Known) and type(owner.value) in (dict, list, tuple):
            return _Known(owner.value[key.value])
        if isinstance(owner, _Argument) and types.is_struct(owner.array.type) and not owner.array.null_count:
            place = owner.array.type.names.index(key.value) if isinstance(key.value, str) else key.value
            return _Argument(owner.array.flatten()[place])
    raise _NoFormula


@lru_cache(maxsize=64)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def formula_of(
    function: Callable[..., Any], arguments: Sequence[pa.Array], dialect: Dialect
) -> Formula | None:
    """For one batch: by the next, another function may have changed a global that this one reads."""
    if not isinstance(function, FunctionType) or sys.version_info >= (3, 14):  # whose bytecode is new again
        return None
    code = function.__code__
    if (
        code.co_argcount != len(arguments)
        or code.co_kwonlyargcount
        or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
    ):
        return None
    try:
        return _Translator(function, arguments, dialect).formula()
    except (_NoFormula, LookupError, OverflowError, TypeError, ValueError):  # the function will meet it too
        return None
