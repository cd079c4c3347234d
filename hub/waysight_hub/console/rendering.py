"""Templates, which escape everything that they are given."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from waysight_hub.review.enrolments import count_waiting
from waysight_hub.server.hub import Hub
from waysight_hub.wording import counted

PageNumber = Annotated[int, Query(ge=1, le=10**6)]


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    total: int

    @property
    def start(self) -> int:
        """A page past the end, after deletions say, is the last one."""
        return min(self.number - 1, max(self.total - 1, 0) // self.size) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)


def _link(path: str, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _size(count: int) -> str:
    """A device may report any number."""
    count = max(0, min(count, 10**15))
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


_TEMPLATES = Environment(
    loader=PackageLoader("waysight_hub.console"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["link"] = _link
_TEMPLATES.filters.update(counted=counted, sentence=_sentence, size=_size, segment=partial(quote, safe=""))


def render(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values).encode(errors="replace"), status)


def render_page(hub: Hub, template: str, **values: Any) -> Response:
    with hub.catalogue.connect() as db:
        waiting = count_waiting(db)
    return render(template, settings=hub.settings, enrolments_waiting=waiting, **values)


def wants_page(request: Request) -> bool:
    """Whether a person will read the response, and not a program."""
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")
