"""Markov chains: exact analysis, walkers and training."""

import random

TITLE, ORDER = "Markov chains", 4


def rows(bench):
    def ours(name, **more):
        return bench.ours(name, **more)

    def error(timing):
        return f"relative error {timing['error']:.0e}"

    quantecon, markovchain = bench.python_version("quantecon"), bench.r_version("markovchain")
    for states, pairs_ratio in ((50, 2), (500, 5)):
        matrix = bench.scratch(f"chain_{states}.csv")
        law = ours(f"stationary/{states}", OUTPUT=matrix)
        python, r = bench.python("quantecon", "markov_time.py", matrix), bench.r("markovchain", "markov_time.R", matrix)
        yield bench.row(f"Stationary law, {states} states", law, error(law), peer=quantecon,
                        seconds=python["quantecon_stationary_s"], ratio=2)
        pairs = ours(f"all_pairs/{states}")
        yield bench.row(f"Mean passage between all pairs, {states} states", pairs, error(pairs), peer=markovchain,
                        seconds=r["all_pairs_first_passage_s"], ratio=pairs_ratio)
        walk = ours(f"walkers/{states}/1")
        yield bench.row(f"A walker's step, first visits recorded, {states} states", walk / walk["steps"],
                        f"means within {walk['errors']:.1f} standard errors", peer=quantecon,
                        seconds=python["quantecon_ns_per_step"] * 1e-9, ratio=10)

    matrix = bench.scratch("absorbing_500.csv")
    ends = ours("absorbed/500", OUTPUT=matrix)
    yield bench.row("Absorption, 500 states", ends, error(ends), peer=markovchain,
                    seconds=bench.r("markovchain", "markov_time.R", "absorbing", matrix)["absorption_s"], ratio=2)
    yield bench.row("Check a matrix and find its classes, 500 states", ours("classes/500"), "exact", peer=quantecon,
                    seconds=bench.python("quantecon", "markov_time.py", "absorbing", matrix)["quantecon_classes_s"], ratio=2)
    for states in (50, 500):
        matrix = bench.scratch(f"absorbing_{states}.csv")
        table = ours(f"evolved/{states}", OUTPUT=matrix)
        yield bench.row(f"The distribution at each of 1,000 steps, {states} states", table,
                        f"exact; {table.native / ours(f'bare_reads/{states}').native:.1f}× a bare read of the matrix at each step",
                        peer=bench.python_version("numpy"), ratio=2,
                        seconds=bench.python("quantecon", "markov_time.py", "absorbing", matrix)["numpy_evolution_s"])

    sequences, many = bench.scratch("sequences_1000.csv"), bench.scratch("sequences_10000.csv")
    estimate = ours("estimated/1000/0", SEQUENCES=sequences)
    yield bench.row("Estimate 20 states from 1,000 sequences of 100 steps", estimate, "maximum likelihood",
                    peer=bench.python_version("deeptime"),
                    seconds=bench.python("deeptime", "markov_time.py", "fit", sequences)["deeptime_fit_s"], ratio=2)
    limits = ours("estimated/1000/1")
    yield bench.row("The same, with 95% intervals", limits, f"exact intervals; {limits['covered']:.0%} cover",
                    peer=f"{markovchain}, normal intervals",
                    seconds=bench.r("markovchain", "markov_time.R", "fit", sequences)["fit_s"], ratio=2)
    yield bench.row("The estimate from 10,000 sequences", ours("estimated/10000/0", SEQUENCES=many), "maximum likelihood")
    yield bench.row("`sojourn chain` on those sequences, 1,010,000 rows", bench.command("chain", "--sequences", many))
    yield bench.row("`sojourn chain` on 500 states, with all its tables as JSON",
                    bench.command("chain", bench.scratch("chain_500.csv")))

    for work, name in (("Mean passage between all pairs, 2,000 states", "all_pairs/2000"),
                       ("Mean return time, sparse, 100,000 states", "sparse_passage/100000")):
        timing = ours(name)
        yield bench.row(work, timing, error(timing))

    plain, direct = ours("ensemble/1/0"), ours("transcription")
    yield bench.row("Train 1,000 lung matrices", plain, f"residual {plain['residual']:.0e}",
                    peer="the paper's steps on Eigen, with the faster flags", seconds=min(direct.default, direct.native), ratio=10)
    yield bench.row("The same, with each one's singular values", ours("ensemble/1/1"))
    yield bench.row("`sojourn train` on the lung counts: the whole analysis", bench.command(
        "train", bench.path("examples/data/lung_autopsy.csv"), "--primary", "Lung", "--target", "lung_count",
        "--generic", "generic_share_estimate"))

    for sites, seconds in (300, 2), (1000, 20):
        stream, counts = random.Random(sites), bench.scratch(f"sites_{sites}.csv")
        sizes = [stream.lognormvariate(0, 1) for _ in range(sites)]
        counts.write_text("site,one,all\n" + "".join(
            f"s{i},{1 + int(30 * size * stream.lognormvariate(0, 0.5))},{1 + int(200 * size)}\n"
            for i, size in enumerate(sizes)))
        run = bench.command("train", counts, "--primary", "s0", "--target", "one", "--generic", "all")
        yield bench.row(f"`sojourn train` on {sites:,} simulated sites", run, f"{run['ensemble']} runs, the default", under=seconds)

    for work, name in (("500,000 walkers", "walkers/50/{}"), ("1,000 lung matrices and singular values", "ensemble/{}/1")):
        alone, both = (ours(name.format(threads), clock="real_time") for threads in (1, 2))
        yield bench.row(f"{work}, two threads", both,
                        f"{alone.default / both.default:.2f}× / {alone.native / both.native:.2f}× one thread (target 1.8×)")
