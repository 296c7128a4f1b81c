import numpy as np

from helpers.splitting import packing
from helpers.splitting.group_profiles import GroupProfiles
from helpers.splitting.sampling import make_rng


def test_packer_assigns_groups_beyond_greedy_limit(monkeypatch):
    monkeypatch.setattr(packing, "MAX_GREEDY_GROUPS", 5)
    groups = np.maximum(np.arange(900) // 2, 60)
    profiles = GroupProfiles((np.arange(900) % 6 == 0).astype(int), groups - 60)
    packer = packing._Packer(profiles, 3, make_rng(0), None)
    plan = packer.complete_plan(packer.make_greedy_plan(), profiles.class_counts.sum(axis=1))
    assert plan.sum(axis=1).tolist() == profiles.group_counts.tolist()
    assert abs(profiles.count_bin_rows(plan) - [250, 50]).max() <= 2
