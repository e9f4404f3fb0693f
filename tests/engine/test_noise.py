from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from trajviz.engine import noise


def test_kept_and_fresh_blocks_are_numpys_stream_however_many_read_them():
    seeds, blocks = (7, 3), 19
    shape = blocks * noise.BLOCK, noise.DRAWS, 2
    expected = np.stack([np.random.default_rng(s).standard_normal(shape) for s in seeds], axis=-1)
    noise.forget()
    with ThreadPoolExecutor(4) as pool:
        counts = 2, blocks, 5, blocks, blocks
        for read in pool.map(lambda n: np.vstack([*islice(noise.draws(seeds), n)]), counts):
            np.testing.assert_array_equal(read, expected[: len(read)])
