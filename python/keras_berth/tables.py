"""The library's records as rows, to read in a program, a terminal or a notebook."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

Row = dict[str, Any]


def rows_of(records: Any, count: int) -> list[Row]:  # noqa: ANN401
    def plain(value: object) -> object:
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    return [
        {name: plain(getattr(record.contents, name)) for name, _ in record.contents._fields_}
        for record in records[:count]
    ]


class Table(Sequence[Row]):
    """Rows, each a dictionary. Some of their columns are shown, as text or in a notebook."""

    def __init__(
        self,
        rows: list[Row],
        columns: Sequence[str],
        notes: Sequence[str] = (),
        most: int | None = None,
    ) -> None:
        """Only the first `most` rows are shown."""
        self._rows, self._columns, self._most, self.notes = rows, columns, most, list(notes)
        if most is not None and len(rows) > most:
            self.notes.append(f"and {len(rows) - most} more")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401
        return self._rows[index]

    def _cells(self) -> Iterator[list[str]]:
        yield list(self._columns)
        for row in self._rows[: self._most]:
            values = [row[column] for column in self._columns]
            yield [f"{value:.3f}" if isinstance(value, float) else str(value) for value in values]

    def __repr__(self) -> str:
        cells = list(self._cells())
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join(lines + self.notes)

    def _repr_html_(self) -> str:
        rows = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for i, row in enumerate(self._cells())
            for tag in ["td" if i else "th"]
        ]
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>{notes}"
