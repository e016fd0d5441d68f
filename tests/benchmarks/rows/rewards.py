"""Rewards. hesim is on neither Debian nor conda-forge, so its time was recorded, by peers/rewards_time.R 1000 1000."""
TITLE, ORDER = "Rewards", 3.5
HESIM_YARDSTICKS, REFERENCE = 2.75, 5.259117


def rows(bench):
    ours = bench.ours("reference_reward_draws/thirty_years")
    yield bench.row("1,000 draws of a reversible illness-death model with Weibull hazards, to 30 years", ours,
                    f"within {abs(ours['value'] - REFERENCE):.0e} of the reference",
                    peer="hesim 0.5.6, 1,000 patients a draw", seconds=HESIM_YARDSTICKS * bench.yardstick(), ratio=10)
    yield bench.row("The same over a lifetime", bench.ours("reference_reward_draws/lifetime"))
