"""Patterns for missing values, numbers and dates in a cell's text."""

import re
from math import nan
from unicodedata import normalize

import numpy as np

MISSING_TOKENS = {"", "-", "--", ".", "?", "na", "n/a", "nan", "nat", "null", "none", "<na>", "\\n"}
MISSING_TOKENS |= {"inf", "-inf", "infinity"}
MISSING_TOKENS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # Excel's

MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# How every number and date begins: with a digit, of normal or full width, before any other word.
NUMERIC_PREFIX = "^(?:[^A-Za-z]*|[JFMASONDjfmasond][A-Za-z]{2,8} )[0-9\uff10-\uff19]"

SIGN = "[%$£¥\u20a0-\u20bf]"  # percent and currencies
NUMBER = re.compile(
    rf"(?P<lead>[+-]?)(?:(?P<before>{SIGN}) *(?P<inner>[+-]?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?(?:[eE][+-]?[0-9]+)?)(?P<minus>-?)"
    rf" *(?:(?P<after>{SIGN})|(?P<unit>[^\W\d_][^\s\d]{{0,7}}[23]?|°[CF]?))?(?P<last>-?)"
)
THOUSANDS_SEPARATORS = {".": ", '", ",": ". '"}  # by decimal mark
DIGITS_BY_MARK = {
    mark: re.compile(
        rf"(?:(?:[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, separators in THOUSANDS_SEPARATORS.items()
}
TRANSLATION_TABLES = {
    mark: str.maketrans(mark, ".", separators) for mark, separators in THOUSANDS_SEPARATORS.items()
}
# The value under each decimal mark; "kg"; "$" or "%"; and whether a minus follows the digits.
NUMBER_DTYPE = np.dtype(
    [(".", float), (",", float), ("unit", object), ("sign", object), ("minus", "?")]
)
NAN_RECORD = (nan, nan, "", "", False)

DAY_AND_MONTH = re.compile(r"([0-3]?\d)[-/.]([0-3]?\d)[-/.](\d{4}|\d{2})\b")
TIME = r"\d\d?(?::\d\d?(?::\d\d(?:[.,]\d+)?)?)?(?:\s?[AaPp][Mm])?"
DATE = re.compile(
    rf"(?P<clock>(?:{DAY_AND_MONTH.pattern}|\d{{4}}[-/.](?:0?\d|1[0-2])[-/.]\d\d?"
    rf"|(?:\d\d?[ -]{MONTH}|{MONTH} \d\d?,?)[ -]\d{{2,4}})"
    rf"(?P<time>(?:,? +|T){TIME})?)"
    r"(?(time)(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)"
)

# P0012 and I21.9; 12A; and hashes, in which letters and digits alternate.
IDENTIFIER = re.compile(r"[A-Z]+[-_]?\d[\w.-]*|\d+[A-Z]+|(?:[\d-]*[A-Z]+(?![A-Z])){3}[\w-]*", re.I)


def parse_number(text: str) -> tuple[float, float, str, str, bool]:
    """Parse ``text`` to a ``NUMBER_DTYPE`` record, with NaN under a mark that does not fit."""
    if not text.isascii():
        text = normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
    if text[0] + text[-1] == "()":  # a negative, in accounting notation
        text = f"-{text[1:-1]}"
    if not (match := NUMBER.fullmatch(text)):
        return NAN_RECORD
    leading_sign, prefix, inner_sign, digits, minus, suffix, unit, final_sign = match.groups("")
    plus_or_minus = leading_sign + inner_sign + minus + final_sign
    if len(plus_or_minus) > 1 or (prefix and suffix):
        return NAN_RECORD
    if minus and (unit or not digits[-1].isdigit()):  # 10-day, or the price 5,-
        return NAN_RECORD
    point_value, comma_value = (
        float(plus_or_minus + digits.translate(TRANSLATION_TABLES[mark]))
        if pattern.fullmatch(digits)
        else nan
        for mark, pattern in DIGITS_BY_MARK.items()
    )
    return point_value, comma_value, unit, prefix + suffix, bool(minus + final_sign)


def is_mostly_digits(text: str) -> bool:
    """Whether ``text`` looks like a number or date in some format, and not like an identifier."""
    text = re.sub(rf"(?<![A-Za-z]){MONTH}(?![A-Za-z])", "00", text[:100])
    n_digits, n_letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    return n_digits > n_letters and not IDENTIFIER.fullmatch(text)


def mask_numbers(text: str) -> str:
    """Replace each number in ``text`` with 0, to compare the formats of cells."""
    return re.sub(r"[+-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?", "0", text.strip())
