# Times the distribution function of a Coxian law at t = 1 .. 100, as passage_benchmark.cpp does.
# Usage: Rscript phase_type_time.R ORDER
order <- as.integer(commandArgs(TRUE)[1])
rates <- 10^seq(2, -2, length.out = order)
generator <- diag(-rates)
generator[cbind(1:(order - 1), 2:order)] <- 0.9 * rates[-order]
alpha <- c(1, rep(0, order - 1))

by_actuar <- function() actuar::pphtype(1:100, alpha, generator)

# The quickest way in R, for even steps only: one matrix exponential, and then products.
by_expm <- function() {
  step <- expm::expm(generator, method = "Ward77")
  now <- alpha
  cdf <- numeric(100)
  for (t in 1:100) {
    now <- now %*% step
    cdf[t] <- 1 - sum(now)
  }
  cdf
}

seconds <- function(job) {
  job()
  start <- sum(proc.time()[1:2])
  runs <- 0
  while (sum(proc.time()[1:2]) - start < 0.5) {
    job()
    runs <- runs + 1
  }
  (sum(proc.time()[1:2]) - start) / runs
}

cat(sprintf('{"actuar": %g, "expm": %g, "last": %.17g}\n', seconds(by_actuar), seconds(by_expm), by_expm()[100]))
