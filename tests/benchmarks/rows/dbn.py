"""Dynamic Bayesian networks, beside pyAgrum and a sparse joint chain in scipy."""

TITLE, ORDER = "Dynamic Bayesian networks", 5


def rows(bench):
    networks = bench.path("tests/data/networks")
    peer = bench.python("pyagrum", "dbn_time.py", networks)
    pyagrum = bench.python_version("pyagrum")
    stepped = pyagrum + ", stepped by hand"
    scipy = bench.python_version("scipy") + ", sparse chain"

    def row(work, name, accuracy="exact", **rest):
        return bench.row(work, bench.ours(name), accuracy, **rest)

    cll = peer["cll"]
    yield row("Leukaemia, one patient, 50 slices, all nodes, compilation included", "cll_from_scratch",
              peer=stepped, seconds=cll["stepped"], ratio=50, megabytes=100)
    for work, name, key, ratio in (("The same, once compiled", "cll_patient/50", "50", 2),
                                   ("The same, 500 slices", "cll_patient/500", "500", None),
                                   ("The whole population, 50 slices", "cll_population", "population", None),
                                   ("Survival of 100 patients, 50 slices", "cll_cohort/100", "cohort", 2)):
        yield row(work, name, peer=scipy, seconds=cll[key], ratio=ratio, megabytes=100)
    yield row("Survival of 10,000 patients", "cll_cohort/10000", megabytes=100)
    yield row("Filtering one patient, 5,000 slices", "long_filter/5000", megabytes=100)
    yield row("Filtering one patient, 50,000 slices", "long_filter/50000", megabytes=100)
    yield row("The law of one patient's lifetime", "cll_lifetime", "to 1e-14")
    yield row("Calibrating six risks", "cll_calibration", "misses below 1e-6")
    yield row("10,000 particles, 50 slices", "cll_particles/10000", "sampled")
    patient = bench.scratch("cll_patient.csv")
    patient.write_text("Sex,Age,Stage\nmale,over65,rai_0\n")
    yield bench.row("`sojourn network` on the leukaemia file, one patient, 50 slices: the whole process",
                    bench.command("network", networks / "cll.bif", "--steps", "50", "--evidence", patient), "exact",
                    peer=stepped + ", inference alone", seconds=cll["stepped"], ratio=100, megabytes=100)

    for name, ratio in (("hmm", 100), ("coupled10", 20), ("sparse25", 20)):
        for steps in (50, 500):
            yield row(f"Smoothing `{name}`, {steps} slices, compilation included", f"smoothing/{name}/{steps}",
                      peer=stepped, seconds=peer[name][str(steps)], ratio=ratio)
    yield row("Smoothing `hmm`, 100,000 slices", "smoothing/hmm/100000")
    yield row("Smoothing 14 coupled chains (16,384 joint states), 50 slices", "smoothing/coupled14/50")
    yield row("Likeliest path of `hmm`, 50 slices, compilation included", "likeliest/hmm/50",
              peer=pyagrum + ", LazyPropagation, unrolled", seconds=peer["hmm"]["path"], ratio=2)
    for name, steps in (("hmm", 100), ("coupled10", 5)):
        yield row(f"Every posterior of a static network: `{name}` unrolled over {steps} slices",
                  f"static_posterior/{name}/{steps}",
                  peer=pyagrum + ", LazyPropagation", seconds=peer[name]["posterior"], ratio=2)
    for title, end in (("BIF", "bif"), ("XMLBIF", "bifxml"), ("XDSL", "xdsl")):
        yield row(f"Read and check the leukaemia network as {title}", f"reading/{end}", "",
                  peer=pyagrum, seconds=peer["reading"][end], ratio=2)
    for name in ("cll", "hmm"):
        yield row(f"EM on `{name}`: 3 iterations, 200 steps, a fifth missing", f"em/{name}/10", "whole sequences",
                  peer=pyagrum + ", pairs of slices", seconds=peer[name]["em"])
