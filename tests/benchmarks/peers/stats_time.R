# CPU seconds of R's regressions, step curves, tests and Weibull fit, as JSON.
#   Rscript stats_time.R SAMPLE.csv
library(survival)

seconds <- function(work, repeats) {
  once <- function() sum(system.time(for (i in seq_len(repeats)) work())[1:2]) / repeats
  if (repeats > 1) once() else min(once(), once(), once())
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

product_limit <- function(rows, repeats) {
  y <- Surv(rexp(rows), runif(rows) < 0.68)
  group <- factor(rep(1, rows))
  seconds(function() survfitKM(group, y, conf.type = "log-log"), repeats)
}

occupation <- function(subjects, repeats) {
  left <- rexp(subjects)
  died <- left + rexp(subjects)
  end <- runif(subjects, 0, 3)
  ill <- left < end & runif(subjects) < 0.6
  stays <- data.frame(id = c(seq_len(subjects), which(ill)), entry = c(rep(0, subjects), left[ill]),
                      exit = c(pmin(left, end), pmin(died, end)[ill]),
                      to = factor(c(ifelse(left < end, 2 - ill, 0), ifelse(died < end, 2, 0)[ill])))
  seconds(function() survfit(Surv(entry, exit, to) ~ 1, stays, id = id, se.fit = FALSE, timefix = FALSE), repeats)
}

visits <- function(subjects) {
  ends <- replicate(subjects, {
    times <- cumsum(runif(30))
    times <- c(NA, times[times <= 3], NA)
    times[sum(times < rexp(1), na.rm = TRUE) + 1:2]
  })
  y <- Surv(ends[1, ], ends[2, ], type = "interval2")
  seconds(function() survfit(y ~ 1), 1)
}

set.seed(1)
p_values <- runif(1e6)
sample <- read.csv(commandArgs(TRUE)[1])
weibull <- function() survreg(Surv(time, event) ~ 1, sample)
cat(jsonlite::toJSON(list(`1000` = cohort(1000, 100), `1000000` = cohort(1e6, 1),
                          `product_limit/1000` = product_limit(1000, 200), `product_limit/1000000` = product_limit(1e6, 1),
                          `occupation/1000` = occupation(1000, 10), `occupation/100000` = occupation(1e5, 1),
                          `visits/300` = visits(300),
                          `fisher/100` = seconds(function() fisher.test(matrix(c(100, 102, 100, 91), 2), conf.int = FALSE), 300),
                          `adjust/1000000` = seconds(function() p.adjust(p_values, "BH"), 2),
                          weibull = list(seconds = seconds(weibull, 50), log_likelihood = weibull()$loglik[1])),
                     auto_unbox = TRUE, digits = NA))
