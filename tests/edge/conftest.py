from tests.support.edge_fixtures import catalogue, pack, site  # noqa: F401
