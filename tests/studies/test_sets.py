"""The registered data sets load as their sources describe them."""

import numpy as np
import pytest

from studies import datasets, sets


def test_sets_all_registered_and_over_100_families():
    assert set(sets.SETS.index) <= set(datasets.REGISTRY.dataset)
    assert sets.SETS.family.nunique() > 100


# The sizes are those that the sets' own sources give.
@pytest.mark.parametrize(
    ("name", "class_counts", "dtype_counts", "n_groups"),
    [
        ("sms_spam", [4827, 747], {"str": 1}, None),
        ("oil_spill", [896, 41], {"float64": 48}, 9),
        ("mammography", [10_923, 260], {"float64": 6}, None),
        ("splice", [769, 764, 1655], {"category": 60}, None),
    ],
)
def test_load_task_matches_source_description(name, class_counts, dtype_counts, n_groups):
    X, y, groups = sets.load_task(name)
    assert sorted(np.bincount(y)) == sorted(class_counts)
    assert X.dtypes.astype(str).value_counts().to_dict() == dtype_counts
    assert n_groups == (None if groups is None else len(set(groups)))
