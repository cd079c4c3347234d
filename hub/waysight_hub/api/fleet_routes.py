"""Devices and logins."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Response

from waysight.query import Method
from waysight_hub.api.common import TheCatalogue, media
from waysight_hub.fleet import logins, status
from waysight_hub.fleet.roles import Profile, Role

router = APIRouter(tags=["fleet"])


@dataclass(frozen=True)
class NewDevice:
    id: str
    profile: Profile
    method: Method = Method.DEFAULT
    replace: bool = False


@dataclass(frozen=True)
class NewLogin:
    name: str
    role: Literal["viewer", "operator", "hub"]


@router.get("/status")
def fleet_status(catalogue: TheCatalogue) -> status.FleetStatus:
    return status.fleet_status(catalogue)


@router.post("/devices", status_code=201)
def add_device(catalogue: TheCatalogue, device: NewDevice) -> logins.LoginChange:
    """The response holds the device's settings file. Its password cannot be shown again."""
    return logins.add_device(catalogue, device.id, device.profile, device.method, replace=device.replace)


@router.delete("/devices/{device_id}")
def revoke_device(catalogue: TheCatalogue, device_id: str) -> logins.LoginChange:
    return logins.revoke_device(catalogue, device_id)


@router.get("/devices/{device_id}/snapshot", response_class=Response, responses=media("image/jpeg"))
def latest_snapshot(catalogue: TheCatalogue, device_id: str) -> Response:
    return Response(status.latest_snapshot(catalogue, device_id), media_type="image/jpeg")


@router.get("/logins")
def list_logins(catalogue: TheCatalogue) -> list[str]:
    return logins.list_logins(catalogue)


@router.post("/logins", status_code=201)
def add_login(catalogue: TheCatalogue, login: NewLogin) -> logins.LoginChange:
    return logins.add_login(catalogue, login.name, Role(login.role))


@router.delete("/logins/{name}")
def revoke_login(catalogue: TheCatalogue, name: str) -> logins.LoginChange:
    return logins.revoke_login(catalogue, name)
