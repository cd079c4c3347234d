"""The hub's side of `waysight_io.uploads`."""

import logging

import msgspec

from waysight.errors import WaysightError
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.errors import ConflictError, StorageError
from waysight_hub.review.enrolments import hold_photo
from waysight_hub.review.views import keep_view
from waysight_io.uploads import ENROLMENT, VIEW, EnrolmentPhoto, Receipt, View

log = logging.getLogger(__name__)

_UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeError, WaysightError)


def receive_upload(catalogue: Catalogue, device: str, leaf: str, payload: bytes) -> Receipt | None:
    """The receipt to publish, if any. With none, a device sends an enrolment's photo again later.

    Raises only `StorageError`.
    """
    if leaf == ENROLMENT:
        return _receive_enrolment(catalogue, device, payload)
    if leaf == VIEW:
        try:
            keep_view(catalogue, device, msgspec.msgpack.decode(payload, type=View))
        except StorageError:
            raise
        except _UNREADABLE as error:
            log.debug("a view from %s was dropped: %s", device, error)
    return None


def _receive_enrolment(catalogue: Catalogue, device: str, payload: bytes) -> Receipt | None:
    try:
        # The receipt's fields come first, so that the sender of a bad photo can be told.
        about = msgspec.msgpack.decode(payload, type=Receipt)
    except _UNREADABLE:
        return None
    refusal = None
    try:
        hold_photo(catalogue, device, msgspec.msgpack.decode(payload, type=EnrolmentPhoto))
    except StorageError:
        raise
    except ConflictError as error:
        log.warning("%s", error)
        return None
    except _UNREADABLE as error:
        refusal = str(error)[:300]
    return Receipt(enrolment_id=about.enrolment_id[:100], number=about.number, error=refusal)
