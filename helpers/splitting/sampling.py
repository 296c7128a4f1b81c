"""The sampling behind every splitter: permute each class, then partition it at the counts.

Only a bit generator's raw output and plain arithmetic are used. NumPy keeps those the same on
every platform and in every version, which it does not guarantee for ``shuffle`` or ``choice``.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..validation import FloatArray, IntArray, check_integer

RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None
KeyArray: TypeAlias = NDArray[np.uint64]

CHUNK_SIZE = 1 << 16  # rows per pass: small enough for the temporary arrays to stay in cache
ROWS_PER_BUCKET = 32  # about how many rows share a bucket,
MAX_BUCKET_BITS = 12  # unless that takes more bits of the key than this


def resolve_seed(random_state: RandomState) -> int:
    """An integer seed: ``random_state`` itself, drawn from a generator, or fresh for None."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(16), "little")
    return check_integer(random_state, "random_state", 0)


def make_rng(seed: int, *spawn_key: int) -> np.random.PCG64:
    """An independent bit generator for each ``spawn_key`` under one ``seed``."""
    return np.random.PCG64(np.random.SeedSequence(seed, spawn_key=spawn_key))


def make_permutation(n: int | np.integer[Any], rng: np.random.PCG64) -> IntArray:
    """A random permutation of ``range(n)``."""
    return rng.random_raw(int(n)).argsort(kind="stable")


def sample_uniform(shape: int | tuple[int, ...], rng: np.random.PCG64) -> FloatArray:
    """Uniform floats in [0, 1), with 24 bits, so that adding one to a count is exact."""
    return np.asarray((rng.random_raw(shape) >> np.uint64(40)) / 2.0**24)


def undo_cumsum(sums: NDArray[Any]) -> NDArray[Any]:
    """Undo ``cumsum`` along the last axis. On short rows, ``np.diff`` is several times slower."""
    differences = sums.copy()
    differences[..., 1:] -= sums[..., :-1]
    return differences


def round_jointly(values: FloatArray, total: int | None, rng: np.random.PCG64) -> IntArray:
    """Round ``values`` at random, preserving expectations, and all cumulative sums within 1.

    This is systematic sampling along the last axis. ``total`` is the sum of one-dimensional
    ``values``, if that is known to be an integer.
    """
    cumulative = values.cumsum(axis=-1)
    if total is not None:
        cumulative[cumulative >= min(cumulative[-1], total)] = total  # against rounding errors
    return undo_cumsum(
        (cumulative + sample_uniform((*cumulative.shape[:-1], 1), rng)).astype(np.int64)
    )


def hash_indices(values: IntArray, salt: int) -> KeyArray:
    """A pseudorandom 64-bit key per value, with no collisions (SplitMix64)."""
    keys = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys


def partition_stratified(codes: IntArray, quotas: IntArray, rng: np.random.PCG64) -> NDArray[Any]:
    """Assign rows to partitions at random, ``quotas[c, p]`` of class ``c`` to partition ``p``.

    Each row of ``quotas`` must sum to its class's total. The result is that of sorting the rows
    by class, a 16-bit random key and a 64-bit tie-break, and splitting at the quotas. To avoid the
    sort, rows are counted into buckets by class and leading key bits. A bucket within one partition
    is assigned directly; only the rows of the few that straddle a boundary are sorted.
    """
    n_rows = len(codes)
    n_classes, n_partitions = quotas.shape
    salt = int(rng.random_raw())
    keys = rng.random_raw(n_rows // 4 + 1).astype("<u8", copy=False).view("<u2")[:n_rows]
    n_bits = min(MAX_BUCKET_BITS, (n_rows // (ROWS_PER_BUCKET * n_classes)).bit_length())
    chunk_size = max(CHUNK_SIZE, 4 * n_classes << n_bits)
    chunks = [slice(start, start + chunk_size) for start in range(0, n_rows, chunk_size)]

    def compute_buckets(rows: slice | IntArray) -> IntArray:
        buckets = codes[rows].astype(np.intp)
        buckets <<= n_bits
        buckets |= keys[rows] >> (16 - n_bits)
        return buckets

    bucket_sizes = np.zeros(n_classes << n_bits, dtype=np.intp)
    for rows in chunks:
        bucket_sizes += np.bincount(compute_buckets(rows), minlength=len(bucket_sizes))
    bucket_ends, boundaries = bucket_sizes.cumsum(), quotas.cumsum()  # as ranks among sorted rows
    first_partition = boundaries.searchsorted(bucket_ends - bucket_sizes, side="right")
    straddles = first_partition < boundaries.searchsorted(bucket_ends - 1, side="right")
    bucket_partition = np.where(straddles, n_partitions, first_partition % n_partitions).astype(
        np.min_scalar_type(n_partitions)
    )

    partitions = np.empty(n_rows, dtype=bucket_partition.dtype)
    for rows in chunks:
        partitions[rows] = bucket_partition.take(compute_buckets(rows))
    pending_rows = np.flatnonzero(partitions == n_partitions)
    pending_rows = pending_rows[np.argsort(hash_indices(pending_rows, salt))]
    pending_rows = pending_rows[np.lexsort((keys[pending_rows], codes[pending_rows]))]
    n_assigned_before = np.where(straddles, 0, bucket_sizes).cumsum()
    ranks = np.arange(len(pending_rows)) + n_assigned_before[compute_buckets(pending_rows)]
    partitions[pending_rows] = boundaries.searchsorted(ranks, side="right") % n_partitions
    return partitions


def sample_stratified(codes: IntArray, counts: IntArray, rng: np.random.PCG64) -> IntArray:
    """Ascending indices of ``counts[c]`` random rows of each class ``c``."""
    totals = np.bincount(codes, minlength=len(counts))
    return np.flatnonzero(
        partition_stratified(codes, np.column_stack([counts, totals - counts]), rng) == 0
    )
