# Makes law_families.json: values and fits of each parametric family, from flexsurv.
# Usage: Rscript law_families.R > law_families.json
suppressMessages(library(flexsurv))

# Evenly spread sequences, which the tests repeat exactly.
spread <- function(step) (seq_len(400) * step) %% 1
life <- 3 * qgamma(spread((1 + sqrt(5)) / 2), 2)^0.8
entry <- 2 * spread(sqrt(2)) * (spread(sqrt(3)) < 0.7)
end <- entry + 12 * spread(sqrt(5))
late <- data.frame(entry, time = pmin(life, end), event = life < end, weight = 0.5 + spread(sqrt(7)))[life > entry, ]
banded <- data.frame(time = life * spread(sqrt(2)), upper = life + 1 - spread(sqrt(2)))

families <- list(
  exponential = list("exp", list(0.7)),
  gamma = list("gamma", list(c(0.4, 2), c(30, 11))),
  weibull = list("weibull", list(c(1.7, 2))),
  lognormal = list("lnorm", list(c(0.3, 0.8))),
  log_logistic = list("llogis", list(c(0.6, 2), c(7, 1.5))),
  gompertz = list("gompertz", list(c(0.5, 0.02), c(-0.4, 0.3), c(0, 0.5))),
  generalised_gamma = list("gengamma", list(c(0.5, 0.7, 2.5), c(0.5, 0.7, -1.3), c(0.5, 0.7, 0), c(0.5, 0.7, 0.02))))
times <- c(0.3, 1, 2.5, 7)

describe <- function(family) {
  dist <- family[[1]]
  at <- function(prefix, values, ...) do.call(paste0(prefix, dist), c(list(times), as.list(values), list(...)))
  fit <- function(model) list(log_likelihood = model$loglik, values = I(unname(model$res[, "est"])))
  control <- list(reltol = 1e-14, ndeps = rep(1e-5, length(family[[2]][[1]])), maxit = 1000)
  list(laws = lapply(family[[2]], function(values) list(
         values = I(values), density = at("d", values), survival = at("p", values, lower.tail = FALSE))),
       late = fit(flexsurvreg(Surv(entry, time, event) ~ 1, data = late, weights = weight, dist = dist, control = control)),
       banded = fit(flexsurvreg(Surv(time, upper, type = "interval2") ~ 1, data = banded, dist = dist, control = control)))
}
cat(jsonlite::toJSON(list(flexsurv = as.character(packageVersion("flexsurv")), times = times,
                          families = lapply(families, describe)), digits = I(16), auto_unbox = TRUE, pretty = TRUE), "\n", sep = "")
