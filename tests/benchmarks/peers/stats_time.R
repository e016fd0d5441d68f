# CPU seconds of R's Cox and logistic regressions, log-rank test and Weibull fit, as JSON.
#   Rscript stats_time.R SAMPLE.csv
library(survival)

seconds <- function(work, repeats) {
  sum(system.time(for (i in seq_len(repeats)) work())[1:2]) / repeats
}

cohort <- function(rows, repeats) {
  set.seed(1)
  x <- matrix(rnorm(8 * rows), rows)
  time <- rexp(rows, exp(0.5 * x[, 1] - 0.3 * x[, 2]))
  end <- runif(rows, 0, 3)
  status <- as.numeric(time < end)
  y <- Surv(pmin(time, end), status)
  group <- seq_len(rows) %% 5
  # The regressions are the bare fitters, which skip the formula, the concordance and the residuals.
  list(cox = seconds(function() coxph.fit(x, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE), repeats),
       logistic = seconds(function() glm.fit(cbind(1, x), status, family = binomial()), repeats),
       log_rank = seconds(function() survdiff(y ~ group), repeats))
}

sample <- read.csv(commandArgs(TRUE)[1])
weibull <- function() survreg(Surv(time, event) ~ 1, sample)
cat(jsonlite::toJSON(list(`1000` = cohort(1000, 100), `1000000` = cohort(1e6, 1),
                          weibull = list(seconds = seconds(weibull, 50), log_likelihood = weibull()$loglik[1])),
                     auto_unbox = TRUE, digits = NA))
