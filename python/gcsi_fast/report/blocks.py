"""The parts of a page. They hold plain text, which the templates escape."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

if TYPE_CHECKING:
    import jinja2
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    kind: ClassVar[str] = "picture"
    figure: "Figure"
    caption: str

    @property
    def image(self) -> str:
        from gcsi_fast.report.canvas import as_image

        return as_image(self.figure)


@dataclass(frozen=True)
class Listing:
    """A table. The columns in `words` hold text, and the others numbers."""

    kind: ClassVar[str] = "listing"
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Collection[int] = (0,)


@dataclass(frozen=True)
class Bullets:
    kind: ClassVar[str] = "bullets"
    items: Sequence[str]
    lead: str = ""


Block = Picture | Listing | Bullets | str


@dataclass(frozen=True)
class Verdict:
    level: Literal["sound", "caution", "failed"]
    headline: str
    #: Sentences, each after a name that may be empty.
    points: list[tuple[str, str]]
    trust: str


class Reported(ABC):
    """A result with a page, which a notebook shows too."""

    @abstractmethod
    def _page(self, whole_page: bool) -> str: ...

    def _repr_html_(self) -> str:
        return self._page(whole_page=False)

    def report(self) -> str:
        """The text of its HTML page."""
        return self._page(whole_page=True)


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(
    *,
    kind: str,
    title: str,
    facts: str,
    verdict: Verdict,
    sections: Mapping[str, Sequence[Block]],
    whole_page: bool,
) -> str:
    """A page, or a part of one for a notebook. Sections without blocks are left out."""
    template = _templates().get_template("page.html" if whole_page else "article.html")
    filled = {heading: blocks for heading, blocks in sections.items() if blocks}
    return template.render(kind=kind, title=title, facts=facts, verdict=verdict, sections=filled)
