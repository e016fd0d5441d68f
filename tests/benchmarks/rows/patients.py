"""Predicting many patients, and contrasting treatments over a cohort."""
import csv
import random

TITLE, ORDER = "Patients and contrasts", 1.4
COVARIATES = "size,age,meno,grade,nodes,hormon,chemo"


def write_patients(cohort, path, count, own_present):
    """Each covariate is drawn apart from the others, so that hardly any two patients are alike."""
    draw = random.Random(1)
    with open(cohort) as file:
        subjects = [row for row in csv.DictReader(file) if row["from"] == "disease_free"]
    with open(path, "w") as file:
        print(f"id,{COVARIATES},elapsed", file=file)
        for patient in range(count):
            values = [draw.choice(subjects)[name] for name in COVARIATES.split(",")]
            print(patient, *values, f"{draw.uniform(0, 5):.4f}" if own_present else 0, sep=",", file=file)


def rows(bench):
    cohort, model, patients = bench.path("examples/data/rotterdam.csv"), bench.scratch("rotterdam.json"), bench.scratch("patients.csv")
    question = ("--from", "disease_free", "--to", "death", "--times", "1,2,5,10")
    yield bench.row("Fit rotterdam with 7 covariates, and contrast hormonal treatment with limits",
                    bench.command("passage", cohort, *question, "--covariates", COVARIATES, "--contrast", "hormon", "--save", model))
    each = bench.r("mstate", "patients_time.R", cohort, COVARIATES)["seconds_per_patient"]
    peer = bench.r_version("mstate") + ", scaled from 20 patients"
    for count, own_present, work in ((100_000, False, "100,000 patients from the saved fit, reading included"),
                                     (20_000, True, "20,000 patients, each with an elapsed time of their own")):
        write_patients(cohort, patients, count, own_present)
        yield bench.row(work, bench.command("passage", model, *question, "--predict", patients),
                        peer=peer, seconds=each * count, ratio=1000, megabytes=200)
