"""Reading files and drawing figures."""
import random

TITLE, ORDER = "Files and figures", 9


def make_numbers(path):
    draw = random.Random(1)
    rows = [",".join([*(f"{draw.gauss(0, 1):.6f}" for _ in range(10)), str(draw.randrange(2))]) for _ in range(10_000)]
    with open(path, "w") as file:
        print(*(f"x{j}" for j in range(10)), "status", sep=",", file=file)
        for _ in range(100):
            print(*rows, sep="\n", file=file)


def make_cohort(path, colon, shuffled=False):
    header, *rows = colon.read_text().splitlines()
    rows = [row.split(",", 1) for row in rows]
    lines = [f"{1000 * copy + int(subject)},{rest}\n" for copy in range(1077) for subject, rest in rows]
    if shuffled:
        random.Random(1).shuffle(lines)
    with open(path, "w") as file:
        print(header, file=file)
        file.writelines(lines)


def rows(bench):
    numbers, cohort = bench.scratch("numbers.csv"), bench.scratch("colon_repeated.csv")
    shuffled = bench.scratch("colon_shuffled.csv")
    make_numbers(numbers)
    make_cohort(cohort, bench.path("examples/data/colon.csv"))
    make_cohort(shuffled, bench.path("examples/data/colon.csv"), shuffled=True)
    for work, name, path in (("Read 1,000,000 rows of 11 numbers (95 MB)", "read_numbers", numbers),
                             ("Read, sort and check 1,000,000 histories with 6 covariates (116 MB)", "read_cohort", cohort),
                             ("The same, with the rows shuffled", "read_cohort", shuffled)):
        yield bench.row(work, bench.ours(name, INPUT=path), "correctly rounded",
                        peer=bench.python_version("pandas"),
                        seconds=bench.python("pandas", "read_time.py", path)["seconds"])
    curve = bench.ours("draw_curve")
    yield bench.row("Draw a curve of 1,000,000 points", curve, f"to half a pixel, in {curve['bytes'] / 1000:.0f} kB")
