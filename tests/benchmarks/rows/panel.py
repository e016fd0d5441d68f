"""States seen at visits, beside msm. Every time includes the standard errors."""
TITLE, ORDER = "States seen at visits", 1.7
CAV_MOVES = "1:2,1:4,2:1,2:3,2:4,3:2,3:4"
FIVE_MOVES = ("mild:moderate,mild:dead,moderate:mild,moderate:severe,moderate:dead,"
              "severe:moderate,severe:critical,severe:dead,critical:dead")


def rows(bench):
    def beside(work, ours, peer, ratio, model=""):
        return bench.row(work, ours, f"log-likelihood {ours['log_likelihood'] - peer['log_likelihood']:+.3f} on the peer's",
                         peer=bench.r_version("msm") + model, seconds=peer["cpu_seconds"], ratio=ratio)

    cav, five, weibull = (bench.scratch(f"visits_{name}.csv") for name in ("cav", "five", "weibull"))
    bench.r("msm", "panel_cav.R", cav)
    yield beside("Markov fit to the visits of cav, 622 subjects", bench.ours("panel_cav/plain", CAV=cav),
                 bench.r("msm", "panel_time.R", cav, CAV_MOVES, "4"), 50)
    yield beside("The same with three covariates, 28 parameters", bench.ours("panel_cav/covariates", CAV=cav),
                 bench.r("msm", "panel_time.R", cav, CAV_MOVES, "4", "entry_age,donor_age,rejections"), 100)

    bench.r("msm", "panel_simulate.R", "five", "1000", "1", five)
    model = ("panel", five, "--moves", FIVE_MOVES, "--exact", "dead", "--covariates", "sex,treated,marker")
    peer = bench.r("msm", "panel_time.R", five, FIVE_MOVES, "dead", "sex,treated,marker")
    yield beside("`sojourn panel`, Markov: 1,000 subjects, five states and 36 parameters, reading included",
                 bench.command(*model, "--stays", "exponential", "--unpenalised"), peer, 100)
    yield beside("The same by default, with hidden phases", bench.command(*model), peer, None, ", Markov")

    bench.r("msm", "panel_simulate.R", "weibull", "1000", "1", weibull, "2", "2")
    yield beside("`sojourn panel` by default: 1,000 subjects with Weibull stays, reading included",
                 bench.command("panel", weibull, "--moves", "well:ill,well:dead,ill:dead", "--exact", "dead"),
                 bench.r("msm", "panel_phases_time.R", weibull), 20, ", two phases")

    large = bench.ours("panel_100000_subjects")
    yield bench.row("Markov fit to 100,000 subjects, 36 parameters", large,
                    "converged" if large["converged"] else "did not converge", under=30, megabytes=500)
