"""The experiments of the two papers, on the labelled sets. `docs/papers.md` holds the results."""

import os

# Before numpy loads: idle BLAS threads spin, which would count as CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
