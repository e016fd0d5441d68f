# Times one job of laws_benchmark.cpp, on the same input.
# Usage: Rscript laws_time.R gamma_law|weibull_intervals|draws SIZE
job <- commandArgs(TRUE)[1]
size <- as.integer(commandArgs(TRUE)[2])
time <- 3 * (-log((1:size * ((1 + sqrt(5)) / 2)) %% 1))^(1 / 1.5)
u <- (1:size * sqrt(2)) %% 1
draws <- 1e5

# Each returns its log-likelihood, if it has one.
jobs <- list(
  gamma_law = function() {
    flexsurv::flexsurvreg(survival::Surv(pmin(time, 8 * u), time < 8 * u) ~ 1, dist = "gamma", hessian = FALSE)$loglik
  },
  weibull_intervals = function() {
    survival::survreg(survival::Surv(time * u, time + 1 - u, type = "interval2") ~ 1)$loglik[1]
  },
  draws = function() {
    generator <- diag(-2.2, size)
    generator[, 1] <- generator[, 1] + 0.1
    generator[cbind(1:(size - 1), 2:size)] <- 2
    actuar::rphtype(draws, c(1, rep(0, size - 1)), generator)
    0
  })

value <- jobs[[job]]()
seconds <- min(replicate(2, sum(system.time(jobs[[job]]())[1:2])))
cat(sprintf('{"seconds": %g, "log_likelihood": %.15g}\n', if (job == "draws") seconds / draws else seconds, value))
