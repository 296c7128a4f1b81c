"""Decide whether a point or a comma is the decimal mark."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


def implies_mark(mark: str, numbers: str) -> bool:
    """Whether a number in ``numbers`` implies this ``mark``: 0.125 and 1.25 do, 1.250 does not."""
    return bool(re.search(rf"(\b0|\d{{4}})[{mark}]\d|[{mark}](\d\d?|\d{{4,}})\b", numbers))


@dataclass
class DecimalMarks:
    """The evidence on a file's decimal marks."""

    separator: str | None  # None for a workbook or Parquet
    specified: str | None  # the decimal parameter
    from_training: Mapping[str, str]  # by column, from a training file with the same separator
    detected: dict[str, str] = field(default_factory=dict)  # by column, where its numbers imply it

    def is_point_decimal(self) -> bool:
        """Whether ``resolve_mark`` gives a point for every column without commas."""
        return self.separator == "," and "," not in (self.specified, *self.from_training.values())

    def resolve_mark(self, name: str, has_comma: bool) -> str | None:
        """Return the mark for 1.234 or 1,234 in column ``name``, or None if it is ambiguous."""
        if mark := self.detected.get(name) or self.specified:
            return mark
        matches_training = all(
            self.from_training.get(n, mark) == mark for n, mark in self.detected.items()
        )
        if name in self.from_training and matches_training:
            return self.from_training[name]
        # Programs that write decimal commas separate by semicolons, tabs or bars.
        return "." if self.separator in (",", None) and not has_comma else self._get_common_mark()

    def get_default_mark(self) -> str | None:
        """Return the mark to store for a column whose numbers have not needed one yet."""
        common_mark = self._get_common_mark()
        return self.specified or (None if common_mark == self.separator else common_mark)

    def _get_common_mark(self) -> str | None:
        marks = set(self.detected.values())
        return marks.pop() if len(marks) == 1 else None
