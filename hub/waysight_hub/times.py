"""Times as the hub shows and takes them. It stores Unix seconds."""

from datetime import UTC, datetime


def iso_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix_time(time: datetime) -> float:
    """A time with no offset is UTC, whatever this machine's zone."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
