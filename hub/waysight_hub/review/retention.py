"""Forgetting old decisions."""

from sqlalchemy import select

from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.schema import decisions, enrolments


def purge_review(catalogue: Catalogue, decided_before_s: float) -> None:
    """What they added to the catalogue stays. An enrolment that still waits never expires."""
    is_old = decisions.c.time_s < decided_before_s
    with catalogue.write() as db:
        db.execute(
            enrolments.delete().where(enrolments.c.decision_id.in_(select(decisions.c.id).where(is_old)))
        )
        db.execute(decisions.delete().where(is_old))
