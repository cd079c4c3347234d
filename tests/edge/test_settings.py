import contextlib
import re
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from waysight.errors import WaysightError
from waysight_edge.settings_file import (
    all_keys,
    as_table,
    find_settings,
    load_settings,
    parse_assignment,
    parse_settings,
    settings_from,
)

MINIMAL = 'id = "van-1"\n[broker]\nurl = "mqtt://hub"\nusername = "van-1"\npassword = "secret"\n'
KEYS = list(all_keys())
DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "edge-settings.md").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "[camera]\nrotaton = 90", "camera.rotaton: no such setting; did you mean rotation?"),
        (MINIMAL + "[camera]\nrotation = 45", "camera.rotation: must be one of 0, 90, 180, 270"),
        (MINIMAL + '[camera]\nfps = "10"', "camera.fps: must be a number from 1 to 1000, without quotes"),
        (MINIMAL + "[camera]\nfps = nan", "camera.fps: must be a number"),
        (MINIMAL + 'profile = "kiosk"', "broker.profile: no such setting; move it above the first [section]"),
        ("lat = 4\n" + MINIMAL, "move it under [gps]"),
        ('profile = "car"\n' + MINIMAL, 'profile: must be one of "vehicle", "kiosk", "handheld"'),
        (
            MINIMAL + "[gps]\nlat = 120.0\nlon = 30.0",
            "[gps] latitude 120.0 is outside -90 to 90; latitude and",
        ),
        (MINIMAL + "[gps]\nlat = 44,64", "a decimal point in numbers"),
        (MINIMAL + "[gps]\nlat = 44.64", "needs both lat and lon"),
        (MINIMAL.replace('"secret"', "“secret”"), "password: Invalid value (at line 5"),
        (MINIMAL.replace('"secret"', "“secret”"), "curly quotes"),
        (MINIMAL.replace("van-1", "van/#", 1), "id 'van/#' must be"),
        (MINIMAL.replace("mqtt://", "mqtt:secret@"), "[broker] the broker's URL must be"),
        (f"```toml\n{MINIMAL}```", "remove the ``` lines"),
        ('id = "a"', "broker: missing"),
        ('id = "a"\npack.file = "/a.pack"', "broker: missing"),
        ('id = "a"\npack.use = "always"', '[pack] use = "always" needs a file'),
        (MINIMAL + '[pack]\nfile = "a.pack"', "[pack] file must be a whole path"),
        ('url = "mqtt://hub"', "move it under [broker]"),
        pytest.param("id = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_reported_with_its_key_and_fix_but_no_password(text, message):
    with pytest.raises(WaysightError, match=re.escape(message)) as refusal:
        parse_settings(text)
    assert "secret" not in str(refusal.value)


def test_a_file_from_notepad_on_the_boot_partition_wins(tmp_path):
    system_file = tmp_path / "edge.toml"
    system_file.write_text(MINIMAL.replace("van-1", "old"))
    (tmp_path / "waysight-edge.toml.txt").write_text(MINIMAL, encoding="utf-8-sig", newline="\r\n")
    settings = load_settings(find_settings(tmp_path, system_file))
    assert settings == parse_settings(MINIMAL) == parse_settings(MINIMAL.replace("\n", "\r"))
    assert "secret" not in repr(settings)


def test_utf16_is_named_as_the_cause(tmp_path):
    (tmp_path / "edge.toml").write_text(MINIMAL, encoding="utf-16")
    with pytest.raises(WaysightError, match="not UTF-8"):
        load_settings(tmp_path / "edge.toml")


@given(
    st.sampled_from(KEYS),
    st.recursive(st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5),
)
def test_any_value_of_any_key_is_taken_or_refused_in_words(key, value):
    table = {"id": "a", "broker": {"url": "mqtts://hub"}}
    section, name = key
    (table.setdefault(section, {}) if section else table)[name] = value
    with contextlib.suppress(WaysightError):
        settings = parse_settings(tomli_w.dumps(table))
        assert settings_from(as_table(settings)) == settings


def test_assignments_replace_single_keys():
    given = ["profile=kiosk", "camera.fps = 5", "camera.ignore=[[0, 0, 1, 0.5]]", "broker.prefix=fleet"]
    settings = settings_from(as_table(parse_settings(MINIMAL)), *map(parse_assignment, given))
    assert (settings.profile, settings.camera.fps, settings.camera.ignore) == ("kiosk", 5, ((0, 0, 1, 0.5),))
    assert (settings.broker.prefix, settings.broker.password) == ("fleet", "secret")
    with pytest.raises(WaysightError, match="KEY=VALUE"):
        parse_assignment("kiosk")


@given(st.text())
def test_any_text_is_settings_or_a_clear_error(text):
    with contextlib.suppress(WaysightError):
        assert parse_settings(MINIMAL + text).id == "van-1"


def test_the_manual_has_every_key_and_its_examples_load():
    assert [key for key in KEYS if f"`{'.'.join(filter(None, key))}`" not in MANUAL] == []
    guides = "".join((DOCS / name).read_text() for name in ("edge.md", "field.md"))
    for example in re.findall(r"```toml\n(.*?)```", MANUAL + guides, re.DOTALL):
        parse_settings(example)
