"""CPU seconds, one thread, of pyAgrum on two-slice networks and of a sparse joint chain in scipy. Prints JSON.

    python dbn_time.py [folder of networks]

'stepped' is the slice-by-slice recursion on pyAgrum tensors from dbn_reference.py. It is several times faster
than pyAgrum's stock inference on the unrolled network, which cannot run the leukaemia network at all.
"""
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
from pyagrum.lib.dynamicBN import unroll2TBN

from dbn_models import NETWORKS, Chain
from dbn_reference import nodes_of, sample, stepped


def seconds(work):
    """The best of up to five runs, as many as start within a second."""
    runs = []
    while len(runs) < 5 and sum(runs) < 1:
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    return float(f"{min(runs):.3g}")


def as_evidence(findings, steps):
    """Findings at diagnosis; the constant ones are repeated in every slice, which shrinks pyAgrum's tables."""
    return {(n, t): v for n, v in findings.items() for t in range(steps + 1 if n in ("Sex", "Age", "Prognosis") else 1)}


def cll_times(bn, rng):
    nodes, patient = nodes_of(bn), {"Sex": 0, "Age": 1, "Stage": 0}
    known = ("Sex", "Age", "Prognosis", "Stage", "Infections", "OtherCancers")
    cohort = [{n: path[n, 0] for n in known} for path in (sample(bn, 0, rng) for _ in range(100))]
    chain = Chain(bn)
    alive = (chain.states["Survival"] == 1).astype(float)
    indicators = np.array([v == k for v in chain.states.values() for k in range(v.max() + 1)], float).T

    def start(findings):
        mass = chain.start * np.all([chain.states[n] == v for n, v in findings.items()], axis=0)
        return mass / mass.sum()

    def predict(steps, readout):
        mass = start(patient)
        same = np.flatnonzero((chain.states["Sex"] == patient["Sex"]) & (chain.states["Age"] == patient["Age"]))
        step, out = chain.step[same][:, same], [mass[same]]
        for _ in range(steps):
            out.append(step @ out[-1])
        return np.array(out) @ readout[same]

    def survival_of_cohort():  # one backward pass serves every patient
        curves, back = [alive], chain.step.T
        for _ in range(50):
            curves.append(back @ curves[-1])
        return np.array([start(p) for p in cohort]) @ np.array(curves).T

    check = stepped(bn, 50, as_evidence(cohort[0], 50), ["Survival"], False)[0]["Survival", 50][1]
    assert abs(survival_of_cohort()[0, 50] - check) < 1e-12
    return {"stepped": seconds(lambda: stepped(bn, 50, as_evidence(patient, 50), nodes, False)),
            "50": seconds(lambda: predict(50, indicators)), "500": seconds(lambda: predict(500, indicators)),
            "population": seconds(lambda: chain.forward(chain.start, 50) @ indicators),
            "cohort": seconds(survival_of_cohort)}


def smoothing_times(bn, steps, rng):
    evidence = {k: v for k, v in sample(bn, steps, rng).items() if k[0].startswith("Obs")}
    return seconds(lambda: stepped(bn, steps, evidence, [n for n in nodes_of(bn) if n.startswith("Hidden")]))


def lazy_propagation(flat, evidence):
    inference = gum.LazyPropagation(flat)
    inference.setEvidence(evidence)
    return inference


def posterior_times(bn, steps):
    """Every node of the unrolled network, which is built beforehand, given sensors in their first state."""
    flat = unroll2TBN(bn, steps + 1)
    evidence = {name: 0 for name in flat.names() if name.startswith("Obs")}

    def posteriors():
        inference = lazy_propagation(flat, evidence)
        inference.makeInference()
        return [inference.posterior(node) for node in flat.nodes()]

    return seconds(posteriors)


def path_times(bn, steps, rng):
    flat = unroll2TBN(bn, steps + 1)
    evidence = {f"{n}{t}": v for (n, t), v in sample(bn, steps, rng).items() if n.startswith("Obs")}
    return seconds(lambda: lazy_propagation(flat, evidence).mpe())


def em_times(bn, rng, sequences=10, steps=20, iterations=3):
    """pyAgrum cannot tie tables across slices, so each pair of slices is one row: not the EM of the whole sequence."""
    rows = []
    for _ in range(sequences):
        path = {k: bn[k[0] + "t"].label(v) if rng.random() >= 0.2 else "?" for k, v in sample(bn, steps, rng).items()}
        rows += [{n + s: path[n, t + (s == "t")] for s in "0t" for n in nodes_of(bn)} for t in range(steps)]
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(rows).to_csv(f"{folder}/pairs.csv", index=False)
        learner = gum.BNLearner(f"{folder}/pairs.csv", bn, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(0.01)
    learner.useEM(1e-12)
    learner.EMsetMaxIter(iterations)
    return seconds(lambda: learner.learnParameters(bn.dag()))


if __name__ == "__main__":
    folder, result = Path(sys.argv[1]) if len(sys.argv) > 1 else NETWORKS, {}
    for name in ("cll", "hmm", "coupled10", "sparse25"):
        model, random = gum.loadBN(str(folder / f"{name}.bifxml")), np.random.default_rng(0)
        result[name] = cll_times(model, random) if name == "cll" else {t: smoothing_times(model, t, random) for t in (50, 500)}
        if name in ("cll", "hmm"):
            result[name]["em"] = em_times(model, random)
        if name in ("hmm", "coupled10"):
            result[name]["posterior"] = posterior_times(model, 100 if name == "hmm" else 5)
        if name == "hmm":  # on coupled10, mpe() of pyAgrum 2.3.2 stops with "Empty tensor"
            result[name]["path"] = path_times(model, 50, random)
    result["reading"] = {end: seconds(lambda: gum.loadBN(str(folder / f"cll.{end}"))) for end in ("bif", "bifxml", "xdsl")}
    print(json.dumps(result, indent=1))
