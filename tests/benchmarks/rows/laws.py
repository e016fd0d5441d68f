"""Fits to large samples, and draws."""
import random

TITLE, ORDER = "More fits of one law, and draws", 2.5


def rows(bench):
    def ours(name, size):
        return bench.ours(f"{name}/{size}")

    for work, name, size, package in (("Gamma law on 2,000 censored times", "gamma_law", 2000, "flexsurv"),
                                      ("Weibull law on 100,000 intervals", "weibull_intervals", 100_000, "survival")):
        fit, peer = ours(name, size), bench.r(package, "laws_time.R", name, size)
        yield bench.row(work, fit, f"log-likelihood {fit['log_likelihood'] - peer['log_likelihood']:+.0e} on the peer's",
                        peer=bench.r_version(package), seconds=peer["seconds"], ratio=2)
    yield bench.row("Default Erlang mixture on 1,000,000 censored times", ours("default_mixture", 1_000_000))
    yield bench.row("Coxian law on the same, its order chosen by BIC", ours("default_coxian", 1_000_000))
    for decades in 32, 63:
        stream, times = random.Random(decades), bench.scratch(f"{decades}_decades.csv")
        times.write_text("time\n" + "".join(f"{10 ** stream.gauss(0, decades / 6.5)}\n" for _ in range(1000)))
        fit = bench.command("fit", times, "--family", "coxian")
        yield bench.row(f"`sojourn fit --family coxian` on 1,000 lognormal times over about {decades} decades", fit,
                        f"{fit['phases']} phases; gap {fit['gap']:.3f}", under=2)
    yield bench.row("One draw from a law of 10 phases with loops", ours("draws", 10), "exact",
                    peer=bench.r_version("actuar"), seconds=bench.r("actuar", "laws_time.R", "draws", 10)["seconds"], ratio=2)
