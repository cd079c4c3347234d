"""A generated street of shops, for the demo and the simulated sensors. It needs no files or fonts."""

from waysight_io.street.drive import Drive
from waysight_io.street.layout import Shop, Street

__all__ = ["Drive", "Shop", "Street"]
