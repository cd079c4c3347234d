import pytest

from waysight_io.street import Street


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    from waysight_hub.demo import enrol_street  # late: the pipeline's tests also run with no hub installed

    data = tmp_path_factory.mktemp("catalogue")
    enrol_street(Street(), data)
    return data


@pytest.fixture
def site(tmp_path, catalogue):
    """A broker that is running, and a hub that is not yet."""
    from tests.support.site import Site

    with Site(tmp_path, catalogue) as site:
        yield site
