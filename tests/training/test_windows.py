import numpy as np
import pytest

from spanwise.core.arrays import bounds_of
from spanwise.training.classifier import Window, by_length, cut_windows


@pytest.mark.parametrize("size", [1, 2, 5, 16, 64])
@pytest.mark.parametrize("word_length", [1, 3, 500])
def test_every_piece_is_kept_once_and_with_context(size, word_length):
    bounds = bounds_of(np.random.default_rng(0).integers(0, 300, 30))
    windows = list(cut_windows(bounds, np.arange(0, bounds[-1], word_length), size))
    kept = [piece for window in windows for piece in range(window.keep_start, window.keep_end)]
    assert kept == list(range(bounds[-1]))
    for start, end, keep_start, keep_end in windows:
        assert 0 < end - start <= size
        assert not ((start < bounds) & (bounds < end)).any()
        assert keep_start - start >= (0 if start in bounds else size // 8)
        assert end - keep_end >= (0 if end in bounds else size // 8)
        if size == 64 and word_length == 3:
            assert all(edge % 3 == 0 or edge in bounds for edge in (start, end))


def test_batches_hold_similar_lengths_and_fewer_long_windows():
    windows = [Window(0, length, 0, length) for length in (3, 2000, 9, 4, 8, 1500, 5)]
    batches = [[window.end for window in batch] for batch in by_length(windows, 2)]
    assert batches == [[2000], [1500], [9, 8], [5, 4], [3]]
