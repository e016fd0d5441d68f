"""Validating a fit out of fold."""
TITLE, ORDER = "Validation", 1.5


def rows(bench):
    path, covariates = bench.path("examples/data/rotterdam.csv"), "size,age,meno,grade,nodes,hormon,chemo"
    command = bench.command("passage", path, "--from", "disease_free", "--to", "death", "--times", "5",
                            "--covariates", covariates, "--folds", "5")
    yield bench.row("Fit rotterdam with 7 covariates, and validate it in five folds", command,
                    f"Brier score {command['validation']['brier'][0]:.4f}", under=1)
