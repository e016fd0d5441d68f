"""Fitting one law, the regressions, the step curves and the tests."""
import json
from collections import namedtuple
from dataclasses import replace
from functools import cache
from statistics import geometric_mean

TITLE, ORDER = "Phase-type fitting and statistics", 3

MODELS = {"cf1": ("coxian", "Coxian law"), "coxian": ("coxian", "Coxian law"),
          "herlang": ("erlang_shapes", "Erlang mixture, all shapes,")}
Contest = namedtuple("Contest", "peer ours seconds gain")


def phase_type_rows(bench):
    """The peers' times were recorded elsewhere, and are rescaled by the yardstick."""
    recorded = json.loads(bench.path("tests/reference/phase_type_peers.json").read_text())
    yardstick = bench.yardstick()

    @cache
    def fit(name, order, sample):
        return bench.ours(f"{name}/{order}", SAMPLE=sample)

    contests = []
    for peer in recorded["fits"]:
        ours = fit(MODELS[peer["model"]][0], peer["order"], peer["sample"])
        contests.append(Contest(peer, ours, peer["yardsticks"] * yardstick, ours["log_likelihood"] - peer["log_likelihood"]))

    for model, (_, words) in MODELS.items():
        alike = [contest for contest in contests if contest.peer["model"] == model]
        peer, ours, seconds, _ = min(alike, key=lambda contest: contest.seconds / contest.ours.default)
        gains = [contest.gain for contest in alike]
        yield bench.row(f"{words} of {peer['order']} phases on {peer['sample']}: the least ratio of {len(alike)} fits", ours,
                        f"log-likelihood {min(gains):+.3f} to {max(gains):+.3f} on the peer's",
                        peer=f"{peer['package']} {recorded['versions'][peer['package']]}", seconds=seconds, ratio=10)
    mean = replace(contests[0].ours, default=geometric_mean(contest.ours.default for contest in contests),
                   native=geometric_mean(contest.ours.native for contest in contests))
    yield bench.row(f"All {len(contests)} phase-type fits, geometric mean", mean,
                    f"{sum(contest.gain > -0.01 for contest in contests)} within 0.01 of the peer or above it",
                    peer="mapfit and matrixdist", seconds=geometric_mean(contest.seconds for contest in contests), ratio=50)


def rows(bench):
    yield from phase_type_rows(bench)
    peer = bench.r("survival", "stats_time.R", bench.path("tests/data/samples/rotterdam_recurrence.csv"))
    survival = bench.r_version("survival")
    weibull = bench.ours("weibull")
    yield bench.row("Weibull law on rotterdam_recurrence.csv", weibull,
                    f"log-likelihood {weibull['log_likelihood'] - peer['weibull']['log_likelihood']:+.0e} on the peer's",
                    peer=f"{survival}, survreg", seconds=peer["weibull"]["seconds"], ratio=2)
    for name, work, rival in (("cox", "Cox regression on 8 covariates", f"{survival}, coxph.fit"),
                              ("logistic", "Logistic regression on 8 covariates", "R, glm.fit"),
                              ("log_rank", "Log-rank test of 5 groups", f"{survival}, survdiff")):
        for size in (1000, 1_000_000):
            yield bench.row(f"{work}, {size:,} rows", bench.ours(f"{name}/{size}"), "R's values to 1e-8",
                            peer=rival, seconds=peer[str(size)][name], ratio=2)

    def against(work, name, accuracy, rival):
        return bench.row(work, bench.ours(name), accuracy, peer=rival, seconds=peer[name], ratio=2)

    for size in (1000, 1_000_000):
        yield against(f"Kaplan-Meier with its limits, {size:,} rows", f"product_limit/{size}", "R's values to 1e-10",
                      f"{survival}, survfitKM")
    for size in (1000, 100_000):
        yield against(f"Aalen-Johansen for 3 states, {size:,} subjects", f"occupation/{size}", "R's values to 1e-10",
                      f"{survival}, survfit without errors")
    for size in (300, 30_000):  # survfit's time grows too fast for the second
        ours = bench.ours(f"visits/{size}")
        rival = {"peer": f"{survival}, survfit", "seconds": peer["visits/300"], "ratio": 2} if size == 300 else {}
        yield bench.row(f"Turnbull's curve, {size:,} subjects seen at visits", ours,
                        "converged" if ours["converged"] else "not converged", **rival)
    yield against("Fisher's exact test, 400 subjects", "fisher/100", "R's values to 1e-8", "R, fisher.test")
    yield against("Benjamini-Hochberg on 1,000,000 p-values", "adjust/1000000", "R's values to 1e-8", "R, p.adjust")
