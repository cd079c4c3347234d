"""Errors whose message is written for the person who caused them."""

from waysight.results import Reason


class WaysightError(Exception):
    """Bad input or a broken setting. The command lines print it with no traceback."""


class PayloadError(WaysightError):
    """A query payload that cannot be answered."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class DescriptionError(WaysightError):
    def __str__(self) -> str:
        return "this description is damaged; describe the photo again"


class StaleError(Exception):
    """A reference or place was removed during a search, which should be made again."""
