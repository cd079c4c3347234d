import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS
from PIL.TiffImagePlugin import IFDRational

from tests.hub.scenes import front, jpeg, write
from waysight.errors import WaysightError
from waysight_io.photos import decode_photo, read_photo
from waysight_io.sources import read_queries

GREY = front("bakery")
BROKEN = IFDRational(0, 0)


def saved(image, kind, **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_is_read_upright(shared_data, orientation):
    upright, turned = (
        read_photo(shared_data / f"files/orientation/Landscape_{n}.jpg") for n in (1, orientation)
    )
    assert difference(upright.grey, turned.grey) < 3


@pytest.mark.parametrize(
    ("name", "position"),
    [
        ("DSCN0010.jpg", (43.46745, 11.88513)),
        ("IMG_5195.HEIC", (39.05134, -94.28877)),
        ("iphone_hdr_NO.jpg", (40.44697, -3.72475)),
    ],
)
def test_real_photos_give_their_position_under_any_name(shared_data, tmp_path, name, position):
    content = (shared_data / "files/photos" / name).read_bytes()
    for disguise in ("photo.jpg", "photo.HEIC"):
        photo = read_photo(write(tmp_path / disguise, content))
        assert (photo.facts.position.lat, photo.facts.position.lon) == pytest.approx(position, abs=1e-5)
        assert 640 <= max(photo.grey.shape) < 1280


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGB", "WEBP")],
)
@pytest.mark.parametrize("colour", [False, True])
def test_every_colour_mode_gives_the_same_picture(mode, kind, colour):
    content = saved(Image.fromarray(GREY).convert(mode), kind)
    assert difference(decode_photo(content, colour=colour).grey, GREY) < 4


def test_sixteen_bits_are_scaled_not_clipped():
    assert (decode_photo(saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG")).grey == GREY).all()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_logo_on_a_transparent_ground_shows(ink):
    logo = Image.new("LA", (64, 64), (ink, 0))
    logo.paste((ink, 255), (16, 16, 48, 48))
    assert np.ptp(decode_photo(saved(logo, "PNG")).grey) == 255


@pytest.mark.parametrize(
    ("position", "tags", "expected"),
    [
        ((45, 9), {GPS.GPSLatitude: (BROKEN,) * 3, GPS.GPSLongitude: (BROKEN,) * 3}, None),
        ((0, 0), {}, None),
        ((45, 9), {GPS.GPSStatus: "V"}, None),
        ((95, 9), {}, None),
        ((-45.5, -9.25), {GPS.GPSAltitude: BROKEN, GPS.GPSImgDirection: BROKEN}, (-45.5, -9.25)),
    ],
)
def test_a_broken_tag_loses_only_itself(position, tags, expected):
    facts = decode_photo(jpeg(GREY, position, gps=tags)).facts
    assert (facts.position and (facts.position.lat, facts.position.lon)) == expected
    assert facts.heading_deg is None


def test_a_huge_image_is_refused_before_it_is_decoded():
    with pytest.raises(WaysightError, match="65 megapixels"):
        decode_photo(saved(Image.new("1", (9000, 9000)), "PNG")[:2000])


SMALL = [jpeg(GREY[:48, :48], (45, 9), "2026:07:14 10:00:00", "+02:00")]
SMALL += [saved(Image.fromarray(GREY[:48, :48]).convert("RGBA"), kind) for kind in ("PNG", "WEBP")]


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
@given(st.sampled_from(SMALL), st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_a_damaged_file_is_read_or_refused(content, at, noise):
    try:
        assert decode_photo(content[:at] + noise + content[at + len(noise) :]).grey.dtype == np.uint8
    except WaysightError as error:
        assert "photo" in str(error) or "limit" in str(error)


def test_a_bare_photo_has_its_exif_position_and_a_row_only_its_own(tmp_path):
    photo = write(tmp_path / "a.jpg", jpeg(GREY, (45, 9), gps={GPS.GPSImgDirection: 90}))
    table = write(
        tmp_path / "q.csv", "path,lat,lon,accuracy_m,roll_deg\na.jpg,,,,\na.jpg,x,1,,\na.jpg,1,2,30,-5"
    )
    bare, unlocated, bad, located = read_queries([photo, table])
    assert (bare.load()[1].fix.lat, bare.load()[1].heading_deg) == (45, 90)
    assert unlocated.load()[1].fix is None
    assert (located.load()[1].fix.accuracy_m, located.load()[1].roll_deg) == (30, -5)
    with pytest.raises(WaysightError, match="row 3: latitude 'x'"):
        bad.load()


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    for name in ("10.jpg", "2.JPG", "._2.jpg", "notes.txt", "sub/1.png"):
        write(tmp_path / name, b"")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    labels = [source.label.removeprefix(f"{tmp_path}/") for source in read_queries([tmp_path])]
    assert labels == ["2.JPG", "10.jpg", "sub/1.png"]
