"""Groups indexed by profile (their vector of class counts), so that equal ones are batched."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..validation import FloatArray, IntArray, InvalidInputError
from .sampling import hash_indices, partition_stratified


class GroupProfiles:
    """The groups of one data set, by profile.

    A *bin* is a destination for entire groups, such as a fold or one side of a split. A *plan*,
    of shape (n_profiles, n_bins), is the number of groups of each profile in each bin.

    Attributes
    ----------
    codes, groups : (n_samples,) each row's class and group, numbered from 0.
    totals : (n_classes,) the number of rows in each class.
    group_profile : (n_groups,) each group's profile index.
    group_counts : (n_profiles,) the number of groups with each profile.
    class_counts : sparse (n_profiles, n_classes), the class counts of one group of each profile.
        Each nonzero count is an *entry*.

    Examples
    --------
    Groups 0 and 1 each have a row of both classes, so they have the same profile.

    >>> profiles = GroupProfiles(np.array([0, 1, 0, 1, 0, 0]), groups=np.array([0, 0, 1, 1, 2, 2]))
    >>> profiles.group_profile.tolist(), profiles.group_counts.tolist()
    ([0, 0, 1], [2, 1])
    >>> profiles.class_counts.toarray().tolist()
    [[1, 1], [2, 0]]
    """

    def __init__(self, codes: IntArray, groups: IntArray) -> None:
        self.codes = codes
        self.groups = groups
        self.totals = np.bincount(codes)
        # Give each class a random 64-bit key. Groups with equal counts then have equal sums.
        signature = np.zeros(groups.max() + 1, dtype=np.uint64)
        np.add.at(signature, groups, hash_indices(np.arange(len(self.totals)), 1)[codes])
        self.group_profile = pd.factorize(signature)[0]
        self.group_counts = np.bincount(self.group_profile)
        ones = np.ones(len(codes), dtype=np.int64)
        self.class_counts = csr_array((ones, (self.group_profile[groups], codes)))
        self.class_counts.data //= np.repeat(self.group_counts, np.diff(self.class_counts.indptr))

    def get_entry_slice(self, profile: int) -> slice:
        """The slice of the stored entries of ``class_counts`` that belongs to ``profile``."""
        return slice(self.class_counts.indptr[profile], self.class_counts.indptr[profile + 1])

    def get_entry_profiles(self) -> IntArray:
        """The profile index of each stored entry of ``class_counts``."""
        return np.repeat(np.arange(len(self.group_counts)), np.diff(self.class_counts.indptr))

    def get_class_counts(self, profile: int) -> tuple[IntArray, IntArray]:
        """The class codes in a group with this ``profile``, and its row count in each."""
        entries = self.get_entry_slice(profile)
        return self.class_counts.indices[entries], self.class_counts.data[entries]

    def compute_class_fractions(self) -> FloatArray:
        """For each entry, the fraction of its class that one such group holds."""
        return np.asarray(self.class_counts.data / self.totals[self.class_counts.indices])

    def compute_profile_max(self, entry_values: FloatArray) -> FloatArray:
        """For each profile, the maximum of ``entry_values`` (n_entries, ...) over its entries."""
        return np.maximum.reduceat(entry_values, self.class_counts.indptr[:-1])

    def count_groups_per_class(self) -> IntArray:
        """The number of groups that contain each class."""
        return np.asarray((self.class_counts > 0).T @ self.group_counts)

    def require_groups(self, min_groups: int, purpose: str, classes: list[Any]) -> None:
        """Raise unless each of ``classes``, the first codes, occurs in ``min_groups`` groups."""
        if (n_groups := len(self.group_profile)) < min_groups:
            raise InvalidInputError(
                f"There are {n_groups} group(s), but {purpose} need {min_groups}."
            )
        class_group_counts = self.count_groups_per_class()[: len(classes)]
        if class_group_counts.min() < min_groups:
            raise InvalidInputError(
                f"Class {classes[int(class_group_counts.argmin())]!r} occurs in only "
                f"{class_group_counts.min()} group(s), but {purpose} need it in {min_groups}. "
                "Merge or drop the class, or use finer groups."
            )

    def count_bin_rows(self, plan: IntArray) -> IntArray:
        """The row counts (n_bins, n_classes) under ``plan``."""
        return np.asarray((self.class_counts.T @ plan).T)

    def assign_bins(self, plan: IntArray, rng: np.random.PCG64) -> IntArray:
        """Each group's bin: the groups of a profile are partitioned at random, as in ``plan``."""
        return partition_stratified(self.group_profile, plan, rng)
