import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import waysight
from tests.library.pictures import HERE, seen, sign, verdict
from waysight import Place, Reason, Viewpoint, WaysightError
from waysight.pack import Pack, PackedPlace, write_pack


@pytest.fixture(scope="module")
def content():
    file, place = io.BytesIO(), Place("咖啡", "Bar #1", HERE, data={"open": [9, 17]})
    places, descriptions = [PackedPlace(place, {5: Viewpoint(HERE, 90)})], [(5, waysight.describe(sign(1)))]
    write_pack(file, waysight.default_model(), places, descriptions)
    return file.getvalue()


@pytest.fixture(scope="module")
def payload():
    return waysight.encode(seen(sign(1)))


def test_a_pack_recognises_by_itself(tmp_path, content, payload):
    (tmp_path / "town.pack").write_bytes(content)
    with Pack(tmp_path / "town.pack") as pack:
        pack.verify()
        assert (pack.place_count, pack.reference_count, pack.model.id) == (1, 1, waysight.default_model().id)
        assert pack.recognize(payload).place.data == {"open": [9, 17]}


@given(
    st.integers(0, 300) | st.integers(-300, -1) | st.integers(0, 10**6),
    st.binary(max_size=4),
    st.integers(0, 4),
)
def test_a_damaged_pack_is_refused_in_words_or_still_right(
    tmp_path_factory, content, payload, at, patch, cut
):
    at, path = at % len(content), tmp_path_factory.getbasetemp() / "damaged.pack"
    path.write_bytes(content[:at] + patch + content[at + cut :])
    with suppress(WaysightError), Pack(path) as pack:
        assert verdict(pack.recognize(payload)) in ("咖啡", Reason.INTERNAL_ERROR)


def test_a_missing_or_newer_pack_is_named(tmp_path):
    with pytest.raises(WaysightError, match=r"new\.pack: No such file"):
        Pack(tmp_path / "new.pack")
    with zipfile.ZipFile(tmp_path / "new.pack", "w") as archive:
        archive.writestr("pack.json", '{"version": 2}')
    with pytest.raises(WaysightError, match="newer Waysight"):
        Pack(tmp_path / "new.pack")
