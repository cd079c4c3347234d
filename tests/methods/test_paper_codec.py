"""Fornaciari et al., section IV-C."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waysight.errors import PayloadError
from waysight.histogram.paper_codec import compress, decompress

counts = st.lists(st.sampled_from([0, 0, 0, 1, 1, 2]) | st.integers(0, 500), min_size=1, max_size=300)


def normalised(counted):
    return (np.array(counted) / max(sum(counted), 1)).astype(np.float32)


def test_a_histogram_coded_by_hand():
    fields = [
        "011",  # two values
        f"{0x3E80_0000:032b}",  # 0.25, the commoner
        f"{0x3F00_0000:032b}",  # 0.5
        *("011", "010"),  # two zeros, then 0.5
        *("1", "1"),  # no zero, then 0.25
        *("00100", "1"),  # three zeros, then 0.25
        "010",  # one zero to the end
    ]
    bits = "".join(fields).ljust(88, "0")
    assert compress(normalised([0, 0, 2, 1, 0, 0, 0, 1, 0])) == int(bits, 2).to_bytes(11)


@given(counts)
def test_it_is_lossless(counted):
    histogram = normalised(counted)
    assert decompress(compress(histogram), len(histogram)).tobytes() == histogram.tobytes()


@given(counts, st.data())
def test_a_code_cut_short_or_lengthened_is_refused(counted, data):
    code = compress(normalised(counted))
    for damaged in (code[: data.draw(st.integers(0, len(code) - 1))], code + b"\0"):
        with pytest.raises(PayloadError):
            decompress(damaged, len(counted))


@given(st.binary(max_size=60), st.integers(1, 64))
def test_any_bytes_give_a_histogram_or_a_refusal(code, size):
    try:
        histogram = decompress(code, size)
    except PayloadError:
        return
    assert histogram.shape == (size,)
