import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

import waysight
from tests.library.pictures import HERE, enrol, fix_at, seen, sign
from waysight import Capture, Fix, Reason, Recognizer, Status, Steering, WaysightError
from waysight.query import MAX_PAYLOAD_BYTES, Method, Query, pack, unpack
from waysight.signature.codec import SentFeatures, read_body, write_body

angles = st.none() | st.integers(0, 35_999).map(lambda hundredths: hundredths / 100)
degrees = lambda most: st.integers(-most * 10**7, most * 10**7).map(lambda units: units / 10**7)  # noqa: E731
captures = st.builds(
    Capture,
    query_id=st.builds("{:012x}-{}".format, st.integers(0, 16**12 - 1), st.integers(0, 10**9 - 1)),
    time_s=st.integers(0, 2**46).map(lambda ms: ms / 1000),
    fix=st.none() | st.builds(Fix, degrees(90), degrees(180), st.none() | st.integers(0, 65_534).map(float)),
    heading_deg=angles,
    roll_deg=angles,
    historical=st.booleans(),
    clock_trusted=st.booleans(),
    rehearsal=st.booleans(),
)


@pytest.fixture(scope="module")
def recognizer():
    recognizer = Recognizer()
    enrol(recognizer, 1, "shop", sign(1))
    return recognizer


@pytest.fixture(scope="module")
def payload():
    return waysight.encode(seen(sign(1)), Capture(fix=fix_at(HERE), heading_deg=10, roll_deg=1))


@given(captures, st.sampled_from(Method), st.binary(max_size=300))
def test_the_envelope_keeps_everything(capture, method, body):
    query = Query(capture=capture, model_id="0123456789abcdef", method=method, frame_fault=None, body=body)
    assert unpack(pack(query)) == query


@given(st.integers(0, 2**32), st.integers(0, 600), st.sampled_from([32, 8192, 32_768]))
def test_the_features_come_back_sorted_by_word(seed, count, words):
    table = np.random.default_rng(seed).integers([words, 64, 64, 8, 17, 2**32], size=(count, 6))
    read = read_body(write_body(SentFeatures(640, 7, table), words), words)
    assert read[:2] == (640, 7)
    assert np.array_equal(read.table, table[np.argsort(table[:, 0], kind="stable")])


@given(st.integers(128, MAX_PAYLOAD_BYTES), st.sampled_from(Steering), captures)
def test_a_payload_never_exceeds_its_budget(budget, steering, capture):
    noise = np.random.default_rng(budget).integers(256, size=(240, 320), dtype=np.uint8)
    assert (
        0.85 * budget < len(waysight.encode(noise, capture, budget_bytes=budget, steering=steering)) <= budget
    )


@given(st.integers(1, 2000), st.integers(1, 2000))
def test_a_frame_of_any_shape_is_encoded_described_and_answered(recognizer, height, width):
    frame = np.resize(sign(9), (height, width))
    assert recognizer.recognize(waysight.encode(frame)).place is None
    assert waysight.feature_count(waysight.describe(frame)) <= 1792


def test_a_view_of_an_array_is_encoded_like_a_copy():
    capture, frame = Capture(), np.asfortranarray(sign(1))[::-1]
    frame.setflags(write=False)
    assert waysight.encode(frame, capture) == waysight.encode(frame.copy("C"), capture)


@pytest.mark.parametrize(
    "frame", [np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4)), np.zeros((0, 4), np.uint8), b""]
)
def test_what_is_no_grey_frame_is_refused_in_words(frame):
    with pytest.raises(WaysightError, match="grey uint8"):
        waysight.encode(frame)


def test_each_kind_of_bad_payload_gets_its_reason(recognizer, payload):
    other_model = pack(structs.replace(unpack(payload), model_id="0" * 16))
    other_method = pack(structs.replace(unpack(payload), method=Method.TREE))
    for bad, reason in [
        (b"", Reason.TRUNCATED),
        (payload[:-1], Reason.TRUNCATED),
        (payload + b"\0", Reason.MALFORMED),
        (payload[:99] + bytes([payload[99] ^ 1]) + payload[100:], Reason.MALFORMED),
        (b'{"hello": 1}', Reason.MALFORMED),
        (b"W\x02" + payload[2:], Reason.UNSUPPORTED_VERSION),
        (payload * 6, Reason.OVERSIZED),
        (other_model, Reason.UNKNOWN_MODEL),
        (other_method, Reason.MALFORMED),
    ]:
        result = recognizer.recognize(bad)
        assert (result.status, result.reason, result.bytes) == (Status.ERROR, reason, len(bad))
        assert result.message
    assert recognizer.recognize(payload[:-1]).query_id == unpack(payload).capture.query_id
    assert recognizer.recognize(payload).status == Status.MATCH


@given(st.integers(0, 3000), st.binary(max_size=12), st.integers(0, 12))
def test_a_body_damaged_under_a_good_checksum_names_no_other_place(recognizer, payload, at, patch, cut):
    query = unpack(payload)
    at %= len(query.body)
    result = recognizer.recognize(
        pack(structs.replace(query, body=query.body[:at] + patch + query.body[at + cut :]))
    )
    assert result.reason in (None, Reason.MALFORMED, Reason.WEAK_EVIDENCE)


@pytest.mark.parametrize("spot", [0, 63])
def test_a_payload_of_one_feature_repeated_is_unknown(recognizer, payload, spot):
    query = unpack(payload)
    table = np.repeat(read_body(query.body, 8192).table[:1], 2500, axis=0)
    table[:, 1:3] = spot
    repeated = pack(structs.replace(query, body=write_body(SentFeatures(640, 1, table), 8192)))
    assert recognizer.recognize(repeated).status == Status.UNKNOWN
