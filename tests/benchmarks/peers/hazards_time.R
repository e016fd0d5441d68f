# Times mgcv's bam on rotterdam's three hazards, as Poisson models on 20 intervals of time: smooth in the
# duration, the time of entry, age and nodes, and linear in the other five covariates.
# Usage: Rscript hazards_time.R rotterdam.csv
suppressMessages({library(survival); library(mgcv)})
d <- read.csv(commandArgs(TRUE)[1])
d$time <- pmax(d$exit - d$entry, 0.5 / 365.25)
terms <- c("s(middle)", "s(age)", "s(nodes)", "size", "meno", "grade", "hormon", "chemo")
seconds <- 0
for (move in list(c("disease_free", "recurrence"), c("disease_free", "death"), c("recurrence", "death"))) {
  stays <- transform(d[d$from == move[1], ], status = as.integer(to == move[2]))
  cuts <- unique(quantile(stays$time[stays$status == 1], 1:19 / 20))
  rows <- survSplit(Surv(time, status) ~ ., stays, cut = cuts, episode = "interval")
  rows$middle <- ((c(0, cuts) + c(cuts, max(stays$time))) / 2)[rows$interval]
  rows$exposure <- log(rows$time - rows$tstart)
  model <- reformulate(c(terms, if (move[1] == "recurrence") "s(entry)", "offset(exposure)"), "status")
  seconds <- seconds + sum(system.time(bam(model, poisson, rows, discrete = TRUE))[1:2])
}
cat(jsonlite::toJSON(list(cpu_seconds = seconds), auto_unbox = TRUE), "\n")
