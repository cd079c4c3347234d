"""Trading the hub's token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from waysight_hub.api.common import TheCatalogue, problem_response
from waysight_hub.console import sessions
from waysight_hub.console.rendering import render

router = APIRouter()


@router.get("/login")
def login_page() -> Response:
    return render("login.html")


@router.post("/login")
def log_in(request: Request, catalogue: TheCatalogue, token: Annotated[str, Body(embed=True)]) -> Response:
    if not sessions.is_token(catalogue, token):
        return problem_response(403, "that is not this hub's token")
    response = Response(status_code=204)
    response.set_cookie(
        sessions.cookie_name(request),
        sessions.open_session(catalogue),
        max_age=sessions.LIFETIME_S,
        httponly=True,
        # The browser knows whether a proxy gave it TLS; this process may not.
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/logout")
def log_out(request: Request, catalogue: TheCatalogue) -> Response:
    name = sessions.cookie_name(request)
    sessions.close_session(catalogue, request.cookies.get(name, ""))
    response = Response(status_code=204)
    response.delete_cookie(name)
    return response
