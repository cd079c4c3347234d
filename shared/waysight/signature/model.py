"""The default method's model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from waysight.arrays import Grey
from waysight.errors import WaysightError
from waysight.hamming import BITS, PARTS
from waysight.model import Arrays, FeatureOptions, Model, PhotoReader, Progress, TrainingOptions
from waysight.orb.binary_tests import FILTERS, BinaryTests
from waysight.orb.patches import BOXES
from waysight.query import Method, Query
from waysight.search import Index
from waysight.signature.codec import SIGNATURE, WORD, read_body, write_body
from waysight.signature.features import describe_reference, send_features
from waysight.signature.quantiser import Quantiser
from waysight.signature.training import MAX_WORDS, train_quantiser
from waysight.vocabulary import Vocabulary


class SignatureModel(Model):
    family = "signature"
    methods = (Method.DEFAULT,)

    def __init__(self, quantiser: Quantiser) -> None:
        self.quantiser = quantiser

    def arrays(self) -> dict[str, NDArray[Any]]:
        tests, vocabulary, means, spread = self.quantiser
        return {
            **tests._asdict(),
            "branches": np.array(vocabulary.branching, np.int32),
            "centres": vocabulary.centres,
            "means": means,
            "spreads": np.array([spread], np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        tests = BinaryTests(
            arrays.take("filters", np.int16, BOXES, FILTERS),
            arrays.take("offsets", np.int32, FILTERS),
            arrays.take("weights", np.int16, FILTERS, BITS),
        )
        branching = arrays.take("branches", np.int32, 2).tolist()
        vocabulary = Vocabulary(branching, arrays.take("centres", np.uint16, None, PARTS))
        if vocabulary.size > MAX_WORDS:
            raise WaysightError(f"the model is damaged: it has over {MAX_WORDS} words")
        means = arrays.take("means", np.int8, vocabulary.size, FILTERS)
        return cls(Quantiser(tests, vocabulary, means, int(arrays.take("spreads", np.uint8, 1)[0])))

    @classmethod
    def train(cls, photos: Sequence[PhotoReader], options: TrainingOptions, progress: Progress) -> Self:
        return cls(train_quantiser(photos, options, progress))

    def encode_features(self, frame: Grey, options: FeatureOptions) -> bytes:
        return write_body(send_features(frame, self.quantiser, options), self.quantiser.vocabulary.size)

    def describe_features(self, frame: Grey) -> tuple[int, bytes]:
        reference = describe_reference(frame, self.quantiser)
        return len(reference.words), reference.to_bytes()

    def new_index(self) -> Index[Any]:
        from waysight.signature.index import SignatureIndex  # a device that only encodes never needs it

        return SignatureIndex(self.quantiser)

    def translate(self, query: Query, source: Model) -> Query | None:
        if source.id == self.id or not isinstance(source, SignatureModel):
            return super().translate(query, source)
        sent = read_body(query.body, source.quantiser.vocabulary.size)
        words, signatures = sent.table[:, WORD].astype(np.int32), sent.table[:, SIGNATURE].astype(np.uint32)
        _, sent.table[:, WORD], sent.table[:, SIGNATURE] = self.quantiser.adopt(
            words, signatures, source.quantiser
        )
        return structs.replace(query, model_id=self.id, body=write_body(sent, self.quantiser.vocabulary.size))
