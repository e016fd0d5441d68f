"""Simulated input files of any size. Each function yields the rows of one file, the header first."""
from math import exp, inf, log

STAGES = ["mild", "moderate", "severe", "dead"]


def person(draw):
    return draw.choice(["control", "drug"]), round(draw.gauss(60, 10), 1), round(draw.lognormvariate(0, 0.7), 3)


def course(draw, arm, age, marker):
    """Each stage that one subject enters, with its time. The stays are Weibull."""
    pace = exp(0.02 * (age - 60) + 0.3 * log(marker) - 0.4 * (arm == "drug"))
    stage, time = 0, 0.0
    while True:
        yield STAGES[stage], time
        if stage == 3:
            return
        onward, death = draw.weibullvariate(3 / pace, 1.4), draw.weibullvariate(20 / (1 + stage), 1.1)
        stage, time = stage + 1 if onward < death else 3, time + min(onward, death)


def histories(draw, subjects):
    yield "id", "from", "to", "entry", "exit", "arm", "age", "marker"
    for subject in range(subjects):
        values, end = person(draw), draw.uniform(3, 12)
        path = list(course(draw, *values))
        for (here, entry), (there, left) in zip(path, path[1:]):
            if entry < end:
                yield subject, here, there if left < end else "", entry, min(left, end), *values


def visits(draw, subjects):
    yield "id", "time", "state", "arm", "age", "marker"
    for subject in range(subjects):
        values, end, time = person(draw), draw.uniform(3, 12), 0.0
        path = list(course(draw, *values))
        died = path[-1][1]
        while time < min(end, died):
            yield subject, time, [stage for stage, entry in path if entry <= time][-1], *values
            time += draw.uniform(0.6, 1.4)
        if died < end:
            yield subject, died, "dead", *values


def patients(draw, count):
    yield "id", "arm", "age", "marker"
    for patient in range(count):
        yield patient, *person(draw)


def rewards(*_):
    yield from (("from", "to", "qaly", "cost"), ("mild", "", "beta(mean=0.85 sd=0.03)", 300),
                ("moderate", "", 0.7, 2000), ("severe", "", 0.4, "gamma(mean=9000 sd=2000)"))


def life_table(*_):
    yield "age", "hazard"
    for age in range(121):
        yield age, 3e-5 * exp(0.095 * age)


def waits(draw, count):
    yield "time", "event"
    for _ in range(count):
        time, end = draw.lognormvariate(draw.choice([0, 1.5]), 0.5), draw.uniform(0, 15)
        yield min(time, end), int(time < end)


def matrix(draw, states, row_sum=1):
    yield [f"s{j}" for j in range(states)]
    for i in range(states):
        weights = [draw.random() for _ in range(states)]
        total = sum(weights)
        yield [weight / total - (i == j) * (1 - row_sum) for j, weight in enumerate(weights)]


def rates(draw, states):
    return matrix(draw, states, row_sum=0)


def ageing(_, steps):
    yield "step", "from", "to", "probability"
    for step in range(steps):
        for here, there in zip(STAGES, STAGES[1:]):
            yield step, here, there, (2 + step / steps) / steps


def sequences(draw, subjects):
    """Yearly stages, of which a tenth are missed."""
    yield "id", "step", "state"
    for subject in range(subjects):
        path = list(course(draw, *person(draw)))
        for step in range(12):
            stage = [stage for stage, entry in path if entry <= step][-1]
            yield subject, step, "NA" if step and stage != "dead" and draw.random() < 0.1 else stage
            if stage == "dead":
                break


def sites(draw, count):
    yield "site", "target", "generic"
    for site in range(count):
        share = draw.lognormvariate(3, 1)
        yield f"s{site}", 1 + int(share * draw.lognormvariate(0, 0.4)), 1 + int(4 * share)


def findings(draw, slices):
    """Of tests/data/networks/hmm.bif."""
    yield "slice", "ObsA"
    for step in range(slices):
        yield step, f"s{draw.randrange(6)}"


def trajectories(draw, subjects):
    yield "id", "slice", "Hidden", "ObsA"
    for subject in range(subjects):
        hidden = draw.randrange(8)
        for step in range(10):
            yield subject, step, f"s{hidden}" if draw.random() < 0.7 else "", f"s{(hidden + draw.randrange(2)) % 6}"
            hidden = (hidden + draw.randrange(3)) % 8


def biomarkers(draw, rows, measures=8):
    """A twentieth of the last measure is blank."""
    yield *(f"x{j}" for j in range(measures)), "status", "time", "event", "fold"
    for row in range(rows):
        x = [round(draw.gauss(0, 1), 4) for _ in range(measures)]
        status = int(draw.random() < (0.8 if x[0] + x[1] > 1 else 0.2))
        time, end = draw.expovariate(0.1 + 0.2 * status), draw.uniform(1, 10)
        yield *x[:-1], x[-1] if draw.random() < 0.95 else "", status, min(time, end), int(time < end), row % 5


def wide_biomarkers(draw, measures):
    return biomarkers(draw, 500, measures)


def clinic(draw, subjects):
    """Yearly visits with five markers, until death or the tenth year."""
    yield "id", "year", *(f"x{j}" for j in range(5)), "time", "event"
    for subject in range(subjects):
        x, seen, died = [draw.gauss(0, 1) for _ in range(5)], [], inf
        while len(seen) < 10 and died == inf:
            wait = draw.expovariate(0.08 * exp(0.7 * x[0] + 0.3 * x[1]))
            died = len(seen) + wait if wait < 1 else inf
            seen.append([round(value, 3) for value in x])
            x = [0.7 * x[j] + 0.2 * x[j - 1] + draw.gauss(0, 0.5) for j in range(5)]
        for year, values in enumerate(seen):
            yield subject, year, *values, min(died, 10), int(died < 10)
