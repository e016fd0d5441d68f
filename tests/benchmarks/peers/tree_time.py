"""Times scikit-learn's tree on a table with a column `status`: its fit and predictions, or with FOLDS
its cross-validation. Or writes such a table.

    python tree_time.py DATA.csv [FOLDS]
    python tree_time.py --make ROWS OUT.csv
"""
import json
import sys
import time

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if sys.argv[1] == "--make":
    # Ten standard normal measures; P(+) is 0.95 and 0.05 in two oblique wedges, and 0.5 elsewhere.
    random = np.random.default_rng(1)
    x = random.standard_normal((int(sys.argv[2]), 10))
    u, v, w = np.array([x[:, 0] + x[:, 1], x[:, 2] - x[:, 3], x[:, 2] + x[:, 4]]) / 2**0.5
    chance = np.where((u > 0.2) & (v > -0.2), 0.95, np.where((u < -0.2) & (w < 0.2), 0.05, 0.5))
    np.savetxt(sys.argv[3], np.column_stack([x, random.random(len(x)) < chance]), fmt=["%.6f"] * 10 + ["%d"],
               delimiter=",", header=",".join([*(f"x{j}" for j in range(10)), "status"]), comments="")
else:
    data = pd.read_csv(sys.argv[1])
    status = data.pop("status")
    values = data.to_numpy()
    # Leaves of 5% of the rows, as our states have, make it several times faster than its default.
    tree = DecisionTreeClassifier(min_samples_leaf=0.05, random_state=0)
    if len(sys.argv) > 2:
        times = {"seconds": seconds(lambda: cross_val_score(tree, values, status, cv=int(sys.argv[2]), scoring="roc_auc"))}
    else:
        times = {"seconds": seconds(lambda: tree.fit(values, status)),
                 "assign": min(seconds(lambda: tree.apply(values)) for _ in range(3)),
                 "predict": min(seconds(lambda: tree.predict_proba(values)) for _ in range(3))}
    print(json.dumps(times))
