from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the others run beside it."""
    items.sort(key=lambda item: item.path.name != "test_arm.py")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real photos and files, which may not be redistributed with the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real sample data (../shared/data beside the checkout) is absent")
    return SHARED_DATA
