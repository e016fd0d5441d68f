"""Laws, and first passage through flowgraphs that are given."""
TITLE, ORDER = "Laws and first passage", 2


def rows(bench):
    def curve(work, name, **target):
        ours = bench.ours(name)
        return bench.row(work, ours, f"estimated error {ours['error']:.0e}" if ours["error"] else "exact route", **target)

    for order in 10, 100:
        ours = bench.ours(f"coxian_curve/{order}")
        peers = bench.r("actuar", "phase_type_time.R", order)
        for package, how in ("actuar", ""), ("expm", ", even steps only"):
            yield bench.row(f"Stiff Coxian law of {order} phases, 100 times", ours,
                            f"within {max(abs(ours['last'] - peers['last']), 1e-16):.0e} of expm",
                            peer=bench.r_version(package) + how, seconds=peers[package], ratio=2)

    yield curve("3 states, stiff Erlang mixtures, 100 times", "three_states/mixtures")
    yield curve("The same by EULER alone", "three_states/mixtures_by_euler")
    yield curve("The same, 5 times", "three_states/mixtures_5_times")
    yield bench.row("The same: reach, mean, median and restricted mean", bench.ours("summaries"))
    yield curve("3 states, Weibull and lognormal laws, 100 times", "three_states/smooth")
    for laws, name in ("Erlang mixtures", "mixtures"), ("gamma laws", "gamma"), ("Weibull and lognormal laws", "smooth"):
        yield curve(f"200 states with loops, {laws}, 100 times", f"many_states/{name}_200", under=1)
    for work, name in (("2,000 states with loops, Erlang mixtures, 100 times", "many_states/mixtures_{}"),
                       ("512 values of that passage's transform", "eliminations/{}")):
        small, large = (bench.ours(name.format(states)) for states in (200, 2000))
        yield bench.row(work, large, f"{large.default / small.default:.0f}× / {large.native / small.native:.0f}× "
                                     "the time of 200 states (target about 10×)")
    yield curve("Occupation of 200 states with loops, 100 times", "occupation")
    yield bench.row("Simulate 1,000,000 histories", bench.ours("simulation"))
