"""Markov chains: exact analysis, walkers and training."""

TITLE, ORDER, PROGRAMS = "Markov chains", 4, ["markov_benchmark"]


def rows(bench):
    def ours(name, **more):
        return bench.ours("markov_benchmark", name, **more)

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

    for work, name in (("Mean passage between all pairs, 2,000 states", "all_pairs/2000"),
                       ("Mean return time, sparse, 100,000 states", "sparse_passage/100000")):
        timing = ours(name)
        yield bench.row(work, timing, error(timing))

    plain, direct = ours("ensemble/1/0"), ours("transcription")
    yield bench.row("Train 1,000 lung matrices", plain, f"residual {plain['residual']:.0e}",
                    peer="the paper's steps on Eigen, with the faster flags", seconds=min(direct.default, direct.native), ratio=10)
    yield bench.row("The same, with each one's singular values", ours("ensemble/1/1"))

    for work, name in (("500,000 walkers", "walkers/50/{}"), ("1,000 lung matrices and singular values", "ensemble/{}/1")):
        alone, both = (ours(name.format(threads), clock="real_time") for threads in (1, 2))
        yield bench.row(f"{work}, two threads", both,
                        f"{alone.default / both.default:.2f}× / {alone.native / both.native:.2f}× one thread (target 1.8×)")
