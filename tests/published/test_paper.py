import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from helpers import published
from studies import datasets


def test_compute_paper_scores_match_table_2_except_one_cell():
    X, y = datasets.load_customers()
    actual = published.compute_paper_scores(
        published.encode_customers(X), y, {"knn": KNeighborsClassifier(3)}
    )
    merged_table = actual.merge(published.load_published_table("khan_tables"))
    mismatches = merged_table[
        np.floor(1000 * merged_table.value) != np.rint(1000 * merged_table.printed)
    ]
    assert len(merged_table) == 54
    assert mismatches[["split", "metric", "train_ratio"]].to_numpy().tolist() == [
        ["random", "accuracy", 0.55]
    ]
