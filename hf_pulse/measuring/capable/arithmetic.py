"""The sums that a model asks for. It writes them down, and code works them out."""

import ast
import operator
import re
from collections.abc import Callable
from decimal import Decimal

from ..values.amounts import find_quantities

_OPERATORS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_LONGEST, _LARGEST = 2000, 10**18  # characters, and what can still be rounded


def worked_out(calculation: str) -> Decimal | None:
    """Give its value, or None unless it has only numbers, brackets and the four basic operations.

    >>> worked_out("(0.1 + 0.2) * -10"), worked_out("1 / 0"), worked_out("9 ** 9")
    (Decimal('-3.0'), None, None)
    """
    if calculation[_LONGEST:]:
        return None
    try:
        result = _value(ast.parse(calculation.partition("=")[0].strip(), mode="eval").body)
        return result if abs(result) < _LARGEST else None
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        return None


def with_result(answer: str, result: Decimal) -> str:
    """Put the result in the place of the answer's number, in the same form. One with none or several stays as it is.

    >>> with_result("$1,310.50 a year", Decimal("1301.504")), with_result("18%", Decimal("0.1829"))
    ('$1,301.50 a year', '18%')
    """
    if not answer:
        return f"{round(result, 4).normalize():f}"
    if len(numbers := list(_NUMBER.finditer(answer))) != 1 or len(found := find_quantities(answer)) != 1:
        return answer
    number, (meant, unit) = numbers[0], found[0].quantity
    written = Decimal(number[0].replace(",", ""))
    # The result may be a share where the answer is in percent, or in full where the answer says "million".
    scales = [Decimal(1), *([Decimal(100)] if unit == "%" else []), *([written / abs(meant)] if meant else [])]
    nearest = min((abs(result) * scale for scale in scales), key=lambda one: abs(one - written))
    places = min(len(number[0].partition(".")[2]), 6)
    if abs(nearest - written) <= Decimal("0.5").scaleb(-places):  # the model only rounded
        return answer
    places = places if nearest == round(nearest, places) else max(places, 2 if nearest >= 1 else 4)
    return f"{answer[: number.start()]}{nearest:{',' * (',' in number[0])}.{places}f}{answer[number.end() :]}"


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return Decimal(str(value))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
    raise ValueError("it is not arithmetic")
