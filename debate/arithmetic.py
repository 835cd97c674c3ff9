"""A model's arithmetic, evaluated without running it."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException, DivisionByZero, InvalidOperation, Overflow

from .errors import InputError
from .numbers import Number, scan_numbers

MAX_LENGTH = 400

_SYMBOLS = str.maketrans("×✕·∙÷−–[]", "****/--()")
# Words that cannot change a value. Any other word might ("dozen", "sqrt", "at least"), so it is refused.
_UNITS = re.compile(
    r"[$€£¥฿₫₹~≈]|บาท|เดือน|ปี|วัน|คน|เท่า|(?:/ ?|\bper )?\b(?:about|approximately|roughly|usd|eur|gbp|thb|vnd|baht|tháng"
    r"|năm|ngày|người|lần|đơn|people|(?:dollar|euro|hour|day|week|month|year|click|order|unit|user|customer|lead)s?)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Arithmetic:
    """An expression taken apart."""

    numbers: list[Number]
    shape: str
    """The operators, with `n0`, `n1`... in place of the numbers. None of the model's own text is in it."""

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


def parse_arithmetic(text: str, language: str | None) -> Arithmetic:
    """Take apart numbers, brackets and + - * / ^. Anything else is an `InputError`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH} characters")
    # A minus is always an operator here, so that "10 -2" and "-2^2" mean what they do on paper.
    text = " ".join(unicodedata.normalize("NFC", text).translate(_SYMBOLS).replace("-", "- ").split())
    text = re.sub(r"(?<=\d[eE]-) ", "", re.sub(r"(?<=[\d%kKmM)])[xX](?= ?[\d$€£฿(])", " * ", text))
    numbers = scan_numbers(text, language)
    if not numbers:
        raise InputError("it has no numbers")
    ends = [0, *(number.end for number in numbers)]
    shape = "".join(f"{_operators(text[ends[i] : number.start])} n{i} " for i, number in enumerate(numbers))
    return Arithmetic(numbers, (shape + _operators(text[ends[-1] :])).strip())


def _operators(text: str) -> str:
    text = re.sub(r"\b[xX]\b", "*", _UNITS.sub("", text)).replace("^", "**").replace(" ", "")
    if not re.fullmatch(r"[-+*/()]*", text):
        raise InputError("it is not plain arithmetic")
    return text
