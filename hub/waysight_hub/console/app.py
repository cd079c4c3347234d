"""Putting the console on the hub's HTTP face."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from waysight_hub.console import fleet, live, login, pictures, places, review


def add_console(app: FastAPI) -> None:
    for pages in (login, live, fleet, places, review, pictures):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
