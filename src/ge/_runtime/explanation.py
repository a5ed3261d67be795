"""What `Model.explain` gives: text, which can also be had as a page."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from ge._base.files import write_pieces
from ge._base.paths import expect_name_for, path_of


class Explanation(str):
    """A string with an HTML page. The page is made on first use, by compiling the model again."""

    _render: Callable[[], str]

    @classmethod
    def of(cls, text: str, render: Callable[[], str]) -> Self:
        explanation = cls(text)
        explanation._render = render
        return explanation

    @cached_property
    def html(self) -> str:
        """One page, which needs no other file and no network."""
        return self._render()

    def save(self, path: str | os.PathLike[str]) -> None:
        expect_name_for("a page", path := path_of(path), ".html", ".htm")
        write_pieces(path, [self.html.encode()])

    def _repr_html_(self) -> str:
        from html import escape  # only here, since every model's start would pay for it

        style = "width: 100%; height: 720px; border: 1px solid #ccc"
        page = escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)
