"""Learning and certifying E-GPS states."""
TITLE, ORDER, PROGRAMS = "E-GPS states", 6, ["egps_benchmark", "cli"]


def rows(bench):
    table = bench.scratch("wedges.csv")
    bench.python("scikit-learn", "tree_time.py", "--make", 1_000_000, table)
    seconds, peer = min((bench.r("rpart", "tree_time.R", table)["seconds"], bench.r_version("rpart")),
                        (bench.python("scikit-learn", "tree_time.py", table)["seconds"], bench.python_version("scikit-learn")))
    ours = bench.ours("egps_benchmark", "search_long/1000000")
    yield bench.row("Learn from 1,000,000 rows of 10 measures, uncertified", ours, f"Jaccard {ours['jaccard']:.4f}",
                    peer=peer + ", the faster tree", seconds=seconds, ratio=2, megabytes=500)
    ours = bench.command("states", table, "--status", "status", "--certify", "none")
    yield bench.row("The same by `sojourn states`, reading included", ours, f"{len(ours['states']) - 1} d-states of 2",
                    peer=peer + ", without reading", seconds=seconds, megabytes=500)
    ours = bench.ours("egps_benchmark", "certify_gbsg")
    yield bench.row("Learn gbsg with 99 permutations", ours, f"p = {ours['p']:.2f}", under=1.0)
    for size, measures in ((5000, 20), (200, 2000), (300, 20_000)):
        ours = bench.ours("egps_benchmark", f"certify_simulated/{size}/{measures}")
        yield bench.row(f"The same for {size:,} rows of {measures:,} measures", ours, f"AUC {ours['auc']:.2f} on new rows")
