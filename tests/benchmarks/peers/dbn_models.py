"""Two-slice networks in pyAgrum's naming: X0 is the earlier slice, Xt the later one.

    python dbn_models.py              writes the networks to tests/data/networks
    python dbn_models.py --calibrate  fits the free CLL parameters under each reading

The origin of each number of the CLL model is marked in examples/leukaemia/network.hpp.
"""
import itertools
import sys
from pathlib import Path

import numpy as np
import pyagrum as gum
import scipy.sparse as sparse
from scipy.optimize import least_squares

NETWORKS = Path(__file__).resolve().parents[2] / "data" / "networks"
STEPS = 50  # half-years


def build(name, states, tables):
    """tables maps a node to (parents, row), where row(*parent state indices) is its distribution."""
    bn = gum.BayesNet(name)
    for suffix in "0t":
        for node, labels in states.items():
            bn.add(gum.LabelizedVariable(node + suffix, node + suffix, labels))
    for node, (parents, row) in tables.items():
        for parent in reversed(parents):
            bn.addArc(parent, node)
        grid = itertools.product(*(range(bn[p].domainSize()) for p in parents))
        bn.cpt(node).fillWith([round(float(x), 6) for g in grid for x in row(*g)])
    return bn


def save(bn, folder):
    for extension in ("bif", "bifxml", "xdsl"):
        gum.saveBN(bn, str(folder / f"{bn.property('name')}.{extension}"))


# ---- chronic lymphocytic leukaemia ----

CALIBRATED = dict(transformation=0.00297, death_transformation=0.09074, infection=0.06176,
                  death_infection=0.05933, cancer=0.0289, death_cancer=0.04797)
STAGE_SHARES = (0.05, 0.56, 0.39)  # stated; the other constants of this block are assumed
INFECTION_STAYS = 0.9
OTHER_CAUSES = ((0.00603, 0.02807), (0.00245, 0.02103))  # [sex][age]
PROGRESS, REMISSION = (0.02, 0.05, 0.15), (0.08, 0.05, 0.01)  # [prognosis]


def cll(p=CALIBRATED, stage_shares=STAGE_SHARES, infection_stays=INFECTION_STAYS):
    def yes(x):
        return 1 - x, x

    def copy(n):
        return lambda was: np.eye(n)[was]

    def death(x):
        return lambda was, cause: yes(1 if was else x * cause)

    def frozen_at_death(onset, stays):
        return lambda was, alive: yes((stays if was else onset) if alive else was)

    def stage(prognosis, was, transformed):
        up, down = PROGRESS[prognosis], REMISSION[prognosis]
        moves = ((1 - up, up, 0), (down, 1 - up - down, up), (0, down, 1 - down))
        return (0, 0, 1) if transformed else moves[was]

    def performance(was, prognosis, autoimmune, stage, infected, endures):
        if was == 2 or not endures:
            return 0, 0, 1
        load = (1, 3, 20)[prognosis] * (1, 2, 4)[stage] * (1 + autoimmune / 2) * (1 + infected / 2)
        dies = round(load * (0.0002, 0.002)[was], 5)
        medium = round(0.9 * (1 - dies) if was else 0.004 * load, 5)
        return 1 - medium - dies, medium, dies

    flags = ["DeathTransformation", "DeathInfections", "DeathOtherCancers", "DeathOtherCauses"]
    binary = ["Autoimmune", "Transformation", "Infections", "OtherCancers", *flags, "Endurance"]
    states = {"Sex": ["male", "female"], "Age": ["upto65", "over65"],
              "Prognosis": ["good", "medium", "poor"], **{n: ["no", "yes"] for n in binary},
              "Stage": ["rai_0", "rai_I_II", "rai_III_IV"], "Performance": ["good", "medium", "death"],
              "Survival": ["no", "yes"], "Death": ["no", "yes"]}
    start = {"Sex": (0.6, 0.4), "Age": (0.35, 0.65), "Prognosis": (0.63, 0.3, 0.07),
             "Autoimmune": yes(0.023), "Infections": yes(0.15), "OtherCancers": yes(0.2),
             "Stage": stage_shares, "Performance": (0.9, 0.1, 0), "Endurance": yes(1),
             **{n: yes(0) for n in ["Transformation", *flags]}}
    tables = {n + "0": ([], lambda row=row: row) for n, row in start.items()}
    tables |= {
        "Sext": (["Sex0"], copy(2)),
        "Aget": (["Age0"], copy(2)),
        "Prognosist": (["Prognosis0"], copy(3)),
        "Autoimmunet": (["Autoimmune0"], lambda was: yes(1 if was else 0.004)),
        "Transformationt": (["Transformation0", "Survival0"], frozen_at_death(p["transformation"], 1)),
        "Infectionst": (["Infections0", "Survival0"], frozen_at_death(p["infection"], infection_stays)),
        "OtherCancerst": (["OtherCancers0", "Survival0"], frozen_at_death(p["cancer"], 1)),
        "DeathTransformationt": (["DeathTransformation0", "Transformationt"], death(p["death_transformation"])),
        "DeathInfectionst": (["DeathInfections0", "Infectionst"], death(p["death_infection"])),
        "DeathOtherCancerst": (["DeathOtherCancers0", "OtherCancerst"], death(p["death_cancer"])),
        "DeathOtherCausest": (["DeathOtherCauses0", "Sext", "Aget"],
                              lambda was, sex, age: yes(1 if was else OTHER_CAUSES[sex][age])),
        "Endurancet": (["Endurance0", *(n + "t" for n in flags)], lambda was, *f: yes(was and not any(f))),
        "Staget": (["Prognosis0", "Stage0", "Transformationt"], stage),
        "Performancet": (["Performance0", "Prognosist", "Autoimmunet", "Staget", "Infectionst", "Endurancet"],
                         performance)}
    for s in "0t":
        tables["Survival" + s] = (["Performance" + s], lambda state: yes(state != 2))
        tables["Death" + s] = (["Survival" + s], lambda alive: yes(not alive))
    return build("cll", states, tables)


# ---- benchmark networks ----

def with_random_tables(name, sizes, parents, rng):
    """parents maps each node to its parents in the 0/t naming; nodes tend to keep their state."""
    def table(node, given):
        own, n = node[:-1] + "0", sizes[node[:-1]]

        def row(*values):
            p = rng.dirichlet(np.full(n, 0.7))
            if node != own and own in given:
                p = 0.3 * p + 0.7 * np.eye(n)[values[given.index(own)]]
            return (1 + rng.multinomial(10000 - n, p)) / 10000
        return given, row

    tables = {}
    for node, given in parents.items():
        same_slice = [g[:-1] + "0" for g in given if g.endswith("t")]
        tables[node + "t"] = table(node + "t", given)
        tables[node + "0"] = table(node + "0", same_slice)
    return build(name, {n: [f"s{i}" for i in range(k)] for n, k in sizes.items()}, tables)


def letters(prefix, n):
    return [prefix + chr(ord("A") + i) for i in range(n)]  # a final digit would read as a slice number


def hmm(name, hidden, symbols, seed):
    return with_random_tables(name, {"Hidden": hidden, "ObsA": symbols},
                              {"Hidden": ["Hidden0"], "ObsA": ["Hiddent"]}, np.random.default_rng(seed))


def coupled(name, chains, size, seed):
    """A row of hidden chains, each driven by its neighbours and seen through its own sensor."""
    hidden, seen = letters("Hidden", chains), letters("Obs", chains)
    parents = {h: [g + "0" for g in hidden[max(i - 1, 0):i + 2]] for i, h in enumerate(hidden)}
    parents |= {o: [h + "t"] for o, h in zip(seen, hidden)}
    sizes = dict.fromkeys(hidden, size) | dict.fromkeys(seen, 3)
    return with_random_tables(name, sizes, parents, np.random.default_rng(seed))


def random_sparse(name, n_hidden, n_interface, n_seen, seed):
    rng = np.random.default_rng(seed)
    hidden, seen = letters("Hidden", n_hidden), letters("Obs", n_seen)

    def some(names, low, high, suffix):
        k = min(len(names), rng.integers(low, high + 1))
        return [names[i] + suffix for i in sorted(rng.choice(len(names), k, replace=False))]

    interface = some(hidden, n_interface, n_interface, "")
    parents = {}
    for i, h in enumerate(hidden):
        others = [g for g in interface if g != h]
        earlier = [h + "0", *some(others, 0, 1, "0")] if h in interface else []
        parents[h] = earlier + some(hidden[:i], 0 if earlier else 1, 1 if earlier else 2, "t")
    parents |= {o: some(hidden, 1, 2, "t") for o in seen}
    return with_random_tables(name, {n: int(rng.integers(2, 4)) for n in parents}, parents, rng)


# ---- a two-slice network as one sparse Markov chain ----

class Chain:
    """The reachable joint states of a slice (rows of `states`), their `start` and `step` probabilities."""

    def __init__(self, bn):
        order = [bn.variable(i).name() for i in bn.topologicalOrder()]
        self.nodes = [n[:-1] for n in order if n.endswith("t")]
        shape = [bn[n + "t"].domainSize() for n in self.nodes]

        def expand(suffix, known, count):
            origin, weight = np.arange(count), np.ones(count)
            for node in (n for n in order if n.endswith(suffix)):
                cpt = bn.cpt(node)
                rows = cpt.toarray()[tuple(known[g] for g in cpt.names[:0:-1])] * weight[:, None]
                kept, value = np.nonzero(rows)
                known = {n: v[kept] for n, v in known.items()} | {node: value.astype(np.int8)}
                origin, weight = origin[kept], rows[kept, value]
            return origin, np.ravel_multi_index([known[n + suffix] for n in self.nodes], shape), weight

        _, first, start = expand("0", {}, 1)
        seen, frontier, arcs = np.unique(first), np.unique(first), []
        while frontier.size:
            values = np.array(np.unravel_index(frontier, shape), np.int8)
            origin, to, weight = expand("t", {n + "0": v for n, v in zip(self.nodes, values)}, frontier.size)
            arcs.append((frontier[origin], to, weight))
            frontier = np.setdiff1d(to, seen)
            seen = np.union1d(seen, frontier)
        origin, to, weight = map(np.concatenate, zip(*arcs))
        self.states = dict(zip(self.nodes, np.unravel_index(seen, shape)))
        self.start = np.bincount(seen.searchsorted(first), start, seen.size)
        self.step = sparse.csr_array((weight, (seen.searchsorted(to), seen.searchsorted(origin))), (seen.size,) * 2)

    def forward(self, start, steps, keep=1):
        """The mass in each state at slices 0..steps; `keep` weighs the states at every slice."""
        out = [start * keep]
        for _ in range(steps):
            out.append(self.step @ out[-1] * keep)
        return np.array(out)


# ---- calibration ----

def cll_figures(bn):
    chain = Chain(bn)
    is_yes = {n: v == 1 for n, v in chain.states.items()}
    alive, transformed = is_yes["Survival"], is_yes["Transformation"]
    mass = chain.forward(chain.start, STEPS)
    last, out = mass[-1], {}
    dying = chain.step @ (mass[:-1].sum(0) * alive) * ~alive  # the state in the slice of death
    onset = chain.step @ (mass[:-1].sum(0) * ~transformed) * transformed
    out["alive"] = last[alive].sum()
    out["transformation"] = onset.sum()
    out["years"] = 0.5 * chain.forward(onset / onset.sum(), 200, alive).sum()
    for n in ("Infections", "OtherCancers"):
        out[n, "survivors"] = last[alive & is_yes[n]].sum() / max(out["alive"], 1e-300)
        out[n, "marginal"] = last[is_yes[n]].sum()
        out[n, "ever"] = 1 - chain.forward(chain.start, STEPS, ~is_yes[n])[-1].sum()
    for n in ("Infections", "OtherCancers", "Transformation", "OtherCauses"):
        out[n, "of deaths"] = dying[is_yes["Death" + n]].sum() / dying.sum()
        out[n, "of patients"] = dying[is_yes["Death" + n]].sum()
        out[n, "flag"] = last[is_yes["Death" + n]].sum()
    return out


def calibrate(prevalence, deaths, **options):
    targets = {"transformation": 0.05, "years": 3, ("Infections", prevalence): 0.3,
               ("OtherCancers", prevalence): 0.5, ("Infections", deaths): 0.3, ("OtherCancers", deaths): 0.3}

    def parameters(x):
        return dict(zip(CALIBRATED, np.exp(1 - x).round(6).tolist()))

    def misses(x):
        figures = cll_figures(cll(parameters(x), **options))
        return [figures[k] / v - 1 for k, v in targets.items()]

    fit = least_squares(misses, 1 - np.log(list(CALIBRATED.values())), bounds=(1, 12), method="dogbox",
                        diff_step=0.002, xtol=1e-4, max_nfev=20)
    alive = cll_figures(cll(parameters(fit.x), **options))["alive"]
    return dict(fitted=parameters(fit.x), misses=fit.fun.round(4).tolist(), alive=round(float(alive), 4))


if __name__ == "__main__":
    if "--calibrate" in sys.argv:
        for reading in itertools.product(("survivors", "marginal", "ever"), ("of deaths", "of patients", "flag")):
            print(reading, calibrate(*reading), flush=True)
        for option in (dict(stage_shares=STAGE_SHARES[::-1]), dict(infection_stays=1), dict(infection_stays=0.5)):
            print(option, calibrate("survivors", "of deaths", **option), flush=True)
    else:
        for model in (cll(), hmm("hmm", 8, 6, 1), coupled("coupled10", 10, 2, 2),
                      random_sparse("sparse25", 19, 8, 6, 3)):
            save(model, NETWORKS)
