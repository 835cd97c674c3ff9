"""A model's arithmetic, evaluated without running it."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException, DivisionByZero, InvalidOperation, Overflow
from itertools import pairwise

from ..errors import InputError
from .numbers import Number, scan_numbers
from .units import UNIT, currencies_in, periods_in

MAX_LENGTH = 400

_SYMBOLS = str.maketrans("×✕·∙÷−[]", "****/-()")
_ROUGHLY = re.compile(r"[~≈]|\b(?:about|approximately|roughly|khoảng)\b|ประมาณ", re.IGNORECASE)


@dataclass(frozen=True)
class Arithmetic:
    """An expression taken apart."""

    numbers: list[Number]
    shape: str
    """The operators, with `n0`, `n1`... in place of the numbers. None of the model's own text is in it."""
    is_rough: bool
    """Whether it says "about"."""

    def evaluate(self, values: Sequence[Decimal]) -> Decimal:
        """The result for these values of the numbers. Fixed precision and range bound the work."""
        context = Context(prec=34, Emax=100, Emin=-100, traps=[DivisionByZero, InvalidOperation, Overflow])
        operations = {
            ast.Add: context.add,
            ast.Sub: context.subtract,
            ast.Mult: context.multiply,
            ast.Div: context.divide,
            ast.Pow: context.power,
        }

        def value_of(node: ast.expr) -> Decimal:
            match node:
                case ast.Name(name):
                    return values[int(name[1:])]
                case ast.UnaryOp(ast.USub(), operand):
                    return context.minus(value_of(operand))
                case ast.UnaryOp(ast.UAdd(), operand):
                    return value_of(operand)
                case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow() as operator, right):
                    if isinstance(operator, ast.Add | ast.Sub):
                        self._check_sum(left, right)
                    result = operations[type(operator)](value_of(left), value_of(right))
                    if not result.is_finite():
                        raise ZeroDivisionError
                    return result
                case _:
                    raise SyntaxError

        try:
            return value_of(ast.parse(self.shape, mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError):
            raise InputError("it is not plain arithmetic") from None
        except ZeroDivisionError:
            raise InputError("it divides by zero") from None
        except DecimalException:
            raise InputError("its result is too large or undefined") from None

    def _check_sum(self, *sides: ast.expr) -> None:
        """To people "$200 + 10%" is $220, and to a calculator $200.10. Only "1 + 10%" is the same to both."""
        terms = [[self.numbers[int(n.id[1:])] for n in ast.walk(side) if isinstance(n, ast.Name)] for side in sides]
        amounts = [term for term in terms if not all(number.is_percent for number in term)]
        if len(amounts) == 1 and any(number.text != "1" and not number.is_percent for number in amounts[0]):
            raise InputError("it adds or subtracts a percentage without saying of what")


def parse_arithmetic(text: str, language: str | None, *, is_claim: bool = False) -> Arithmetic:
    """Take apart numbers, brackets and + - * / ^. Anything else, or a second way to read it, is an `InputError`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH} characters")
    text = " ".join(unicodedata.normalize("NFC", text).translate(_SYMBOLS).split())
    text = re.sub(r"(?<=[\d%kKmM)])[xX](?= ?[\d$€£฿(])", " * ", text)
    for units in (periods_in(text), currencies_in(text)):
        if len(units) > 1:
            raise InputError(f"it mixes {' and '.join(sorted(units))}")
    # A minus is always an operator here, so that "10 -2" and "-2^2" mean what they do on paper.
    numbers = scan_numbers(re.sub(r"(?<!\d[eE])-", "–", text), language)
    if not numbers:
        raise InputError("it has no numbers")
    for first, second in pairwise(numbers):
        _check_neighbours(first, second, text, is_claim)
    ends = [0, *(number.end for number in numbers)]
    shape = "".join(f"{_operators(text[ends[i] : number.start])} n{i} " for i, number in enumerate(numbers))
    shape = (shape + _operators(text[ends[-1] :])).strip()
    if re.search(r"\( n\d+ \)", shape):
        raise InputError("a number alone in brackets may be negative, as in accounts")
    return Arithmetic(numbers, shape, bool(_ROUGHLY.search(text)))


def _check_neighbours(first: Number, second: Number, text: str, is_claim: bool) -> None:
    """Refuse two numbers that may be a range ("10-12 months") or share a multiplier ("2 + 3 million")."""
    gap = text[first.end : second.start]
    sign = UNIT.sub("", gap)
    if sign.strip() in {"-", "–"}:
        rises = first.values[0] < second.values[0] or first.values[0] / first.scale < second.values[0] / second.scale
        is_discount = first.text == "1" and second.is_percent and (sign != "-" or text[: first.start].endswith("("))
        shares_unit = sign == gap and (UNIT.match(text[second.end :].lstrip()) or second.text.endswith(("đ", "đồng")))
        if rises and not is_discount and (is_claim or sign != " - " or shares_unit):
            raise InputError(f"{first.text} to {second.text} may be a range")
    if sign.strip() in {"+", "-", "–", "/"} and first.scale == 1 < second.scale and first.values[0] < 1000:
        raise InputError(f"the multiplier of {second.text} may be meant for {first.text} too")


def _operators(text: str) -> str:
    text = re.sub(r"\b[xX]\b", "*", UNIT.sub("", _ROUGHLY.sub("", text)))
    text = text.replace("^", "**").replace("–", "-").replace(" ", "")
    if not re.fullmatch(r"[-+*/()]*", text):
        raise InputError("it is not plain arithmetic")
    return text
