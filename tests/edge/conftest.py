from tests.support.edge_fixtures import catalogue, other_model, pack, site  # noqa: F401
