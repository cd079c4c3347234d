"""Fixtures for the edge's and the field kit's tests. Import them into a conftest."""

import pytest

import waysight
from waysight_io.street import Street

# Imports are late, because the pipeline's tests also run where no hub is installed.


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    from waysight_hub.demo import enrol_street

    waysight.compile_kernels()  # once, and not by hub and edge side by side while a test waits
    data = tmp_path_factory.mktemp("catalogue")
    enrol_street(Street(), data)
    return data


@pytest.fixture(scope="session")
def pack(catalogue, tmp_path_factory):
    from tests.support.site import run_command

    path = tmp_path_factory.mktemp("pack") / "street.pack"
    run_command("waysight_hub", "pack", path, "--data", catalogue)
    return path


@pytest.fixture(scope="session")
def other_model():
    """The shipped one with its words' means shifted, since training one takes many seconds."""
    shipped = waysight.default_model()
    return type(shipped)(shipped.quantiser._replace(means=shipped.quantiser.means ^ 1))


@pytest.fixture
def site(tmp_path, catalogue):
    """A broker that is running, and a hub that is not yet."""
    from tests.support.site import Site

    with Site(tmp_path, catalogue) as site:
        yield site
