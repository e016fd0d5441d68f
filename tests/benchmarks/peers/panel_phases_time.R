# Times msm's fit of illness and death with two phases in each living state, standard errors included.
# Usage: Rscript panel_phases_time.R VISITS.csv
suppressMessages(library(msm))
d <- read.csv(commandArgs(TRUE)[1])
d$code <- match(d$state, c("well", "ill", "dead"))
rates <- crudeinits.msm(code ~ time, id, rbind(c(0, 1, 1), c(0, 0, 1), c(0, 0, 0)), d)
# Death is the fifth of the phases.
seconds <- sum(system.time(fit <- msm(code ~ time, id, d, rates, deathexact = 5, phase.states = 1:2,
                                      control = list(fnscale = 1000, maxit = 1000)))[1:2])
cat(jsonlite::toJSON(list(cpu_seconds = seconds, log_likelihood = -fit$minus2loglik / 2), auto_unbox = TRUE, digits = I(12)), "\n")
