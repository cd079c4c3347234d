"""A code that logs one browser in, and is then replaced."""

import hmac
import math
import re
import secrets
import time
from collections import deque
from collections.abc import Callable

from waysight.errors import WaysightError

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that is easily misread
_CODE_LENGTH = 12
_MAX_SESSIONS = 8
_PAUSE_AFTER_FAILURE_S = 0.5


class Login:
    """Sessions are kept in memory, so they end with the program. For one thread."""

    def __init__(self, on_new_code: Callable[[str], None]) -> None:
        self._on_new_code = on_new_code
        self._code = ""
        self._sessions: deque[str] = deque(maxlen=_MAX_SESSIONS)
        self._failed_s = -math.inf

    def issue_code(self) -> None:
        self._code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
        self._on_new_code("-".join(re.findall("....", self._code)))

    def exchange(self, code: str) -> str:
        """A session's token."""
        if time.monotonic() - self._failed_s < _PAUSE_AFTER_FAILURE_S:
            raise WaysightError("Too many tries. Wait a moment.")
        if not (self._code and _same(re.sub(r"[\W_]", "", code).upper(), self._code)):
            self._failed_s = time.monotonic()
            raise WaysightError(
                "That code is wrong, or has been used. The device's terminal shows the newest."
            )
        self._sessions.append(secrets.token_urlsafe(32))
        self.issue_code()
        return self._sessions[-1]

    def knows(self, token: str) -> bool:
        return any(_same(token, session) for session in self._sessions)


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())
