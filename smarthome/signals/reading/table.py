"""A file's table: its columns by name, its rows by value, and what its titles say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError, suggest
from smarthome.schema import Array
from smarthome.signals.reading.numbers import MISSING

SAMPLED_ROWS = 2000
BLOCK = "block"  # an added column, which numbers tables that stand under one another


@dataclass(frozen=True)
class Table:
    """Columns are numbered from 0, and rows by their line in the file, or their record."""

    names: list[str]
    cells: pd.DataFrame
    titles: list[list[str]] = field(default_factory=list)  # the rows above and below the table
    separator: str = ","
    row_word: str = "line"

    @classmethod
    def of(cls, frame: pd.DataFrame, titles: Iterable[list[str]], row_word: str) -> "Table":
        cells = frame.set_axis(range(frame.shape[1]), axis="columns")
        return cls(list(map(str, frame.columns)), cells, list(titles), row_word=row_word)

    @cached_property
    def samples(self) -> list[list[str]]:
        """Of each column: its first cells that are not blank."""
        head = self.cells.head(SAMPLED_ROWS)
        cells = (head[n] if head[n].notna().any() else self.cells[n] for n in self.cells)
        texts = (map(as_text, column.dropna().head(20)) for column in cells)
        return [[text for text in column if text not in MISSING] for column in texts]

    @cached_property
    def facts(self) -> list[tuple[str, str]]:
        """Each title as a label, with what follows its colon, stands beside it or under it."""
        pairs = []
        for row, below in pairwise([*self.titles, []]):
            for column, cell in enumerate(row):
                label, *value = re.split(r":\s*|\s*=\s*", cell.lstrip("# "), maxsplit=1)
                values = [*value, *row[column + 1 : column + 2], *below[column : column + 1]]
                pairs += [*((label, value) for value in values), (cell, "")]
        return pairs

    def number(self, label: str) -> float | None:
        """The first number that the titles give for a label, which is a pattern."""
        texts = (text for name, text in self.facts if re.match(label, folded(name)))
        return next((float(t) for t in texts if re.fullmatch(r"[-+]?\d+(\.\d+)?", t)), None)

    def find(self, name: str, option: str) -> int:
        """The column with this name, the only one whose name contains it, or at this position."""
        wanted, names = folded(name), [folded(known) for known in self.names]
        placed = [n for n in range(len(names)) if wanted.removeprefix("@") == str(n + 1)]
        for matches in (
            [n for n, known in enumerate(names) if known == wanted],
            [n for n, known in enumerate(names) if re.split(r" ?[(\[]", known)[0] == wanted],
            placed and sorted({*placed, *_with_words(names, wanted)}),
            [n for n, known in enumerate(names) if f" {wanted} " in f" {known} "],
            _with_words(names, wanted),
            [n for n, known in enumerate(names) if wanted in known and len(wanted) > 2],
        ):
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = ", ".join(f"@{n + 1} for '{self.names[n]}'" for n in matches)
                raise SmarthomeError(
                    f"{option}={name} fits several columns. Give its position: {choices}."
                )
        raise SmarthomeError(f"has no column '{name}' for {option}. {suggest(name, self.names)}")

    def listed(self, columns: Iterable[int]) -> str:
        """Columns as `find` takes them: by name, or by position where names repeat."""
        named = ((n, self.names[n]) for n in columns)
        return ", ".join(
            f"'{name}'" if self.names.count(name) == 1 else f"@{n + 1} ({name})"
            for n, name in named
        )

    def only(self, rows: Array) -> "Table":
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def where(self, wanted: dict[str, list[str]]) -> "Table":
        """The rows whose cells hold a wanted value in any letter case, or else its words."""
        table = self
        for name, values in wanted.items():
            codes, distinct = pd.factorize(table.cells[self.find(name, "where")])
            texts = [folded(as_text(cell)) for cell in distinct]
            hits: list[int] = []
            for value in values:
                target = folded(value.removesuffix(".0"))
                found = [code for code, text in enumerate(texts) if text == target]
                if not (found or target.isdigit()):
                    found = _with_words(texts, target)
                if not found:
                    choices = suggest(value, map(as_text, distinct))
                    raise SmarthomeError(f"no row has {name}={value} for where. {choices}")
                hits += found
            table = table.only(np.isin(codes, hits))
        return table

    def unreadable(self, rows: Array, columns: list[int], what: str) -> SmarthomeError:
        """The error for the first of some rows."""
        cells = self.cells[columns].iloc[rows]
        value = " ".join(as_text(cells[n].iloc[0]) for n in columns).strip()[:60]
        others = f" (and {len(cells) - 1} more)" if len(cells) > 1 else ""
        return SmarthomeError(
            f"{self.row_word} {cells.index[0]}{others}: '{value}' in {self.listed(columns)} {what}."
        )


def as_text(cell: object) -> str:
    """A cell on one line, much as it was written."""
    text = "" if pd.isna(cell) else " ".join(str(cell).split())
    return text.removesuffix(".0") if isinstance(cell, float) else text


def folded(name: str) -> str:
    """A name without differences of letter case, spacing or underscores."""
    return " ".join(name.casefold().replace("_", " ").split())


def _with_words(texts: list[str], part: str) -> list[int]:
    pattern = re.compile(rf"(?<!\w){re.escape(part.strip('* '))}(?!\w)")
    return [n for n, text in enumerate(texts) if part.strip("* ") and pattern.search(text)]
