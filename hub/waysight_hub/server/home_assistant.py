"""Home Assistant's MQTT discovery. The entities read the devices' own topics."""

import re
from typing import Any

import msgspec

from waysight_hub.settings import Settings
from waysight_io.messages import Info

_DIAGNOSTICS: dict[str, dict[str, Any]] = {
    "status": {"name": "Health", "device_class": "enum", "options": ["ok", "degraded", "fault"]},
    "spooled": {"name": "Spooled queries", "state_class": "measurement"},
    "dropped": {"name": "Dropped queries", "state_class": "total_increasing"},
    "bytes_today": {"name": "Data today", "device_class": "data_size", "unit_of_measurement": "B"},
    "uptime_s": {"name": "Uptime", "device_class": "duration", "unit_of_measurement": "s"},
}


def discovery_topic(settings: Settings, device_id: str) -> str:
    return f"{settings.home_assistant_prefix}/device/{_object_id(settings, device_id)}/config"


def discovery_message(settings: Settings, device_id: str, info: Info) -> bytes:
    def topic(leaf: str) -> str:
        return settings.topics.device(device_id, leaf)

    components: dict[str, dict[str, Any]] = {
        "place": {
            "platform": "sensor",
            "name": "Place",
            "icon": "mdi:map-marker",
            "state_topic": topic("state"),
            # Home Assistant reads "None" as unknown.
            "value_template": "{{ value_json.place.name if value_json.place else 'None' }}",
            "json_attributes_topic": topic("state"),
        },
        "visit": {
            "platform": "event",
            "name": "Visit",
            "state_topic": topic("event"),
            "event_types": ["enter", "leave"],
        },
    }
    for key, details in _DIAGNOSTICS.items():
        reading = {"state_topic": topic("health"), "value_template": f"{{{{ value_json.{key} }}}}"}
        components[key] = {"platform": "sensor", "entity_category": "diagnostic", **reading, **details}
    object_id = _object_id(settings, device_id)
    return msgspec.json.encode(
        {
            "device": {
                "identifiers": [object_id],
                "name": device_id,
                "model": info.profile,
                "sw_version": info.version,
            },
            "origin": {"name": "Waysight"},
            "availability_topic": topic("availability"),
            "components": {
                key: {**each, "unique_id": f"{object_id}_{key}"} for key, each in components.items()
            },
        }
    )


def _object_id(settings: Settings, device_id: str) -> str:
    """Home Assistant allows no dot or slash. Escaping, unlike dropping, keeps distinct ids distinct."""
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):02x}", f"{settings.prefix}/{device_id}")
