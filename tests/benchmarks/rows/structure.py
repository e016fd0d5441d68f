"""Learning a network's arcs, beside bnlearn's tabu search.

The networks alarm, child and insurance may not be kept here. SOJOURN_EXTERNAL_DATA names a folder that has them in
networks/; without it, their rows are left out.
"""
import os
from pathlib import Path

TITLE, ORDER = "Learning a network", 5.5


def rows(bench):
    external = os.environ.get("SOJOURN_EXTERNAL_DATA")
    for name in ("alarm", "child", "insurance") if external else ():
        for count, ratio in ((5000, 5), (100_000, 10)):
            table = bench.scratch(f"{name}_{count}.csv")
            peer = bench.r("bnlearn", "structure_time.R", Path(external).resolve() / f"networks/{name}.bif", str(count), "1", table)
            ours = bench.command("learn", table)
            yield bench.row(f"`sojourn learn` on {count:,} rows of `{name}`, reading included", ours,
                            f"score {ours['score'] - peer['score']:+.0f} on the peer's",
                            peer=bench.r_version("bnlearn") + ", tabu", seconds=peer["cpu_seconds"], ratio=ratio)
    yield bench.row("`sojourn learn` on pbcseq: 14 nodes, a quarter of the slices without a visit",
                    bench.command("learn", bench.path("examples/data/pbcseq.csv"), "--subject", "id", "--visit", "day",
                                  "--time", "time", "--event", "event", "--ignore", "subtype,status,fold"))
