"""Learning, certifying, applying and analysing E-GPS states."""
TITLE, ORDER = "E-GPS states", 6


def trees(bench, table, size, *folds):
    """The seconds and name of the faster tree on a new table, and all of scikit-learn's times."""
    bench.python("scikit-learn", "tree_time.py", "--make", size, table)
    scikit = bench.python("scikit-learn", "tree_time.py", table, *folds)
    return *min((bench.r("rpart", "tree_time.R", table, *folds)["seconds"], bench.r_version("rpart")),
                (scikit["seconds"], bench.python_version("scikit-learn"))), scikit


def rows(bench):
    table = bench.scratch("wedges.csv")
    seconds, peer, scikit = trees(bench, table, 1_000_000)
    ours = bench.ours("search_long/1000000")
    yield bench.row("Learn from 1,000,000 rows of 10 measures, uncertified", ours, f"Jaccard {ours['jaccard']:.4f}",
                    peer=peer + ", the faster tree", seconds=seconds, ratio=2, megabytes=500)
    ours = bench.command("states", table, "--status", "status", "--certify", "none")
    yield bench.row("The same by `sojourn states`, reading included", ours, f"{len(ours['states']) - 1} d-states of 2",
                    peer=peer + ", without reading", seconds=seconds, megabytes=500)
    tree = bench.python_version("scikit-learn")
    yield bench.row("The state of each of 1,000,000 new rows", bench.ours("assign_rows/1000000"),
                    peer=tree + ", a tree's leaf", seconds=scikit["assign"])
    ours = bench.ours("predict_rows/1000000")
    yield bench.row("Their risks, by soft membership and the trend", ours, f"AUC {ours['auc']:.2f}",
                    peer=tree + ", a leaf's share", seconds=scikit["predict"])
    yield bench.row("For scale, one logistic regression's risks for them, in plain Eigen",
                    bench.ours("predict_by_trend_alone/1000000"))
    seconds, peer, _ = trees(bench, bench.scratch("few_wedges.csv"), 10_000, 5)
    ours = bench.ours("validate_long/10000")
    yield bench.row("Cross-validate 10,000 rows in 5 folds", ours, f"AUC {ours['auc']:.2f}",
                    peer=peer + ", the faster tree", seconds=seconds, ratio=2)
    yield bench.row("All analyses of 2,000 rows, with 999 permutations", bench.ours("analyse_rows/2000"))
    yield bench.row("All analyses of 100,000 rows", bench.ours("analyse_rows/100000"))
    ours = bench.ours("certify_gbsg")
    yield bench.row("Learn gbsg with 99 permutations", ours, f"p = {ours['p']:.2f}", under=1.0)
    for size, measures in ((5000, 20), (200, 2000), (300, 20_000)):
        ours = bench.ours(f"certify_simulated/{size}/{measures}")
        yield bench.row(f"The same for {size:,} rows of {measures:,} measures", ours, f"AUC {ours['auc']:.2f} on new rows")
