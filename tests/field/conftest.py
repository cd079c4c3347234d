from tests.support.browser import browser  # noqa: F401
from tests.support.edge_fixtures import catalogue, pack, site  # noqa: F401
