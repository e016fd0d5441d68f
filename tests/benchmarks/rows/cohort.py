"""Fitting flowgraphs to cohorts."""
import math
import random

TITLE, ORDER = "From a cohort to a first passage", 1


def simulate(path, subjects):
    """Illness and death with Weibull and lognormal stays, and times that never tie."""
    draw = random.Random(1)
    with open(path, "w") as file:
        print("id,from,to,entry,exit", file=file)
        for subject in range(subjects):
            end, way = draw.uniform(0, 12), draw.random()
            to, left = ("ill", draw.weibullvariate(2.5, 1.3)) if way < 0.5 else ("dead", draw.weibullvariate(5, 1.5))
            if way > 0.7 or left > end:
                to, left = "", end
            print(f"{subject},well,{to},0,{left:.15g}", file=file)
            if to == "ill":
                died = left + draw.lognormvariate(0.5, 0.9) if draw.random() < 0.85 else end
                print(f"{subject},ill,{'dead' if died < end else ''},{left:.15g},{min(died, end):.15g}", file=file)


def simulate_covariates(path, subjects):
    """Illness and death under ten covariates, of which one bends and three are flags."""
    draw = random.Random(2)
    with open(path, "w") as file:
        print("id,from,to,entry,exit," + ",".join(f"x{k}" for k in range(10)), file=file)
        for subject in range(subjects):
            x = [round(draw.gauss(0, 1), 2) for _ in range(7)] + [draw.getrandbits(1) for _ in range(3)]
            row, end = ",".join(map(str, x)), draw.uniform(0, 12)
            ill = draw.weibullvariate(4 * math.exp(-0.3 * x[0] - 0.1 * x[1] ** 2 + 0.2 * x[7]), 1.3)
            dead = draw.weibullvariate(11 * math.exp(-0.3 * x[2]), 1.5)
            left = min(ill, dead, end)
            print(f"{subject},well,{'' if left == end else 'ill' if left == ill else 'dead'},0,{left:.9g},{row}", file=file)
            if left == ill:
                died = ill + draw.weibullvariate(2.5 * math.exp(0.4 * x[8]), 0.8)
                print(f"{subject},ill,{'dead' if died < end else ''},{left:.9g},{min(died, end):.9g},{row}", file=file)


def simulate_moves(path, subjects, stays, next_state):
    """Each subject starts in the state 0, and is followed for up to so many gamma stays."""
    draw = random.Random(3)
    with open(path, "w") as file:
        print("id,from,to,entry,exit", file=file)
        for subject in range(subjects):
            state, now = 0, 0
            for _ in range(stays):
                to, left = next_state(state, draw), now + draw.gammavariate(2, 0.5)
                print(f"{subject},s{state},{'dead' if to is None else f's{to}'},{now:.6f},{left:.6f}", file=file)
                if to is None:
                    break
                state, now = to, left


def rows(bench):
    flexsurv = bench.r_version("flexsurv") + ", generalised gamma"
    for name in ("colon", "rotterdam"):
        data = (bench.path(f"examples/data/{name}.csv"), "disease_free", "death")
        ours = bench.ours(f"fit_and_curve/{name}")
        peer = bench.r("flexsurv", "multistate_time.R", *data, "gengamma")
        gaps = f"gap {ours['gap']:.4f}; the peer's {peer['gap_to_aalen_johansen']:.4f}"
        yield bench.row(f"Fit {name}, and a 100-point curve with limits", ours, gaps, peer=flexsurv + ", no limits", seconds=peer["cpu_seconds"], ratio=100)
        command = bench.command("passage", data[0], "--from", data[1], "--to", data[2], "--times", ",".join(map(str, peer["time"])))
        yield bench.row("The same by `sojourn passage`, reading included", command, gaps, peer=flexsurv, seconds=peer["cpu_seconds"], ratio=50)
        ours, peer = bench.ours(f"fit_and_curve/{name}_rubio"), bench.r("nnls", "rubio_recipe.R", *data, "pgamma")
        squares = sum(branch["sum_of_squares"] for branch in peer["transitions"])
        yield bench.row(f"The `rubio` method on {name}", ours, f"sum of squares {ours['squares']:.4f}; the peer's {squares:.4f}",
                        peer="the recipe in R, `pgamma` mode", seconds=peer["cpu_seconds"], ratio=50)

    draws = 3
    peer = bench.r("flexsurv", "multistate_time.R", bench.path("examples/data/colon.csv"), "disease_free", "death", "gengamma", 100_000, draws)
    ours = bench.ours("resample_colon")
    yield bench.row("1,000 bootstrap replicates of colon's curve", ours, f"{ours['failed']:.0f} failed", under=5,
                    peer=f"{flexsurv}, scaled from {draws} draws", seconds=peer["curve_seconds"] / (draws + 1) * 1000)
    peer = bench.r("mgcv", "hazards_time.R", bench.path("examples/data/rotterdam.csv"))
    yield bench.row("Fit rotterdam with 7 covariates that may bend or drift", bench.ours("covariates_on_rotterdam"),
                    peer=bench.r_version("mgcv") + " `bam`, with bends only", seconds=peer["cpu_seconds"], ratio=20)

    colon = ("passage", bench.path("examples/data/colon.csv"), "--from", "disease_free", "--to", "death")
    for work, options in (("with three groups and their log-rank test", ("--by", "treatment")),
                          ("with occupation", ("--occupation",)),
                          ("with every family's AIC", ("--compare-families",)),
                          ("with 2 covariates and 200 replicates", ("--covariates", "nodes,treatment", "--bootstrap", "200")),
                          ("with a report", ("--report", bench.scratch("colon.html")))):
        yield bench.row(f"`sojourn passage` on colon, {work}", bench.command(*colon, *options))

    for subjects in (100_000, 1_000_000):
        path = bench.scratch(f"cohort_{subjects}.csv")
        simulate(path, subjects)
        command = bench.command("passage", path, "--from", "well", "--to", "dead")
        gap = max(abs(ours - observed) for ours, observed in zip(command["cdf"], command["aalen_johansen"]))
        limits = {"under": 5, "megabytes": 500} if subjects == 1_000_000 else {}
        yield bench.row(f"`sojourn passage` on {subjects:,} simulated subjects", command, f"gap {gap:.4f}", **limits)

    path = bench.scratch("cohort_with_covariates.csv")
    simulate_covariates(path, 1_000_000)
    command = bench.command("passage", path, "--from", "well", "--to", "dead", "--covariates", ",".join(f"x{k}" for k in range(10)))
    yield bench.row("The same with ten covariates", command, under=10, megabytes=1000)

    path, question = bench.scratch("many_states.csv"), ("--from", "s0", "--to", "dead")
    simulate_moves(path, 820, 10_000, lambda state, draw: draw.choice([to for to in (*range(49), None) if to != state]))
    yield bench.row("`sojourn passage` on 50 states with every move seen, 40,000 rows", bench.command("passage", path, *question), under=2)
    for states in (200, 500, 1000):
        simulate_moves(path, 40, states, lambda state, _, last=states - 2: state + 1 if state < last else None)
        command = bench.command("passage", path, *question)
        yield bench.row(f"`sojourn passage` on a line of {states:,} states", command, f"numerical error {max(command['cdf_error']):.4f}", under=2)
