# Scores of predicted risks, and Gray's test. Usage: Rscript validation.R DATA_FOLDER > validation.json
# The risks that are scored are a fixed formula of age, so that a test can make them again.
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(cmprsk)})
folder <- commandArgs(TRUE)[1]
path <- function(name) file.path(folder, paste0(name, ".csv"))
risk_of <- function(age, time) 1 - exp(-0.05 * time * exp(0.04 * (age - 60)))

# A row for each subject. The status is 1 at the target, and 2 at a death before it.
outcomes <- function(name, target) {
  d <- read.csv(path(name), na.strings = "")
  s <- d[!duplicated(d$id), ]
  end <- if (target == "death") d[!duplicated(d$id, fromLast = TRUE), ] else s
  transform(s, time = end$exit, status = ifelse(is.na(end$to), 0, ifelse(end$to == target, 1, 2)))
}

scores <- function(name, target, times) {
  s <- outcomes(name, target)
  found <- Score(list(age = outer(s$age, times, risk_of)), Hist(time, status) ~ 1, s[c("time", "status")],
                 times = times, cause = 1, cens.model = "km")
  brier <- as.data.frame(found$Brier$score)
  own <- brier$model == "age"
  curve <- summary(survfit(Surv(time, factor(status, 0:2)) ~ 1, s), times = times)
  list(cohort = name, target = target, times = times, brier = brier$Brier[own], brier_error = brier$se[own],
       null_brier = brier$Brier[!own], auc = found$AUC$score$AUC,
       auc_error = found$AUC$score$se, observed = curve$pstate[, 2], observed_error = curve$std.err[, 2])
}

gray <- function(name, target, by, whole_years = FALSE) {
  s <- outcomes(name, target)
  test <- cuminc(if (whole_years) ceiling(s$time) else s$time, s$status, s[[by]])$Tests
  list(cohort = name, target = target, by = by, whole_years = whole_years, statistic = test[, "stat"], df = test[1, "df"])
}

# prediction_peers.R leaves those who die at a time among those who could be censored then. Its scores
# are therefore also taken with each censoring a millionth later, where nothing depends on that.
peers <- function(name, covariates) {
  run <- function(...) jsonlite::fromJSON(system2(file.path(R.home("bin"), "Rscript"),
                                                  c("../benchmarks/peers/prediction_peers.R", ...), stdout = TRUE))
  s <- outcomes(name, "death")
  write.csv(data.frame(id = s$id, risk = risk_of(s$age, 5)), risks <- tempfile(), row.names = FALSE)
  write.csv(transform(s, to = ifelse(status == 1, "death", NA), exit = time + 1e-6 * (status == 0), old = age > 60),
            untied <- tempfile(), row.names = FALSE, na = "")
  c(list(cohort = name, covariates = covariates), run(path(name), "death", 5, paste(covariates, collapse = ","))[c("subjects", "cox", "cox_splines")],
    list(untied = run(untied, "death", 5, "old", risks)[c("none", "given")]))
}

cat(jsonlite::toJSON(list(
  scores = list(scores("mgus2", "pcm", c(2, 5, 10, 20)), scores("mgus2", "death", c(2, 5, 10)),
                scores("colon", "recurrence", c(1, 3, 7)), scores("rotterdam", "death", c(2, 5, 10))),
  gray = list(gray("mgus2", "pcm", "sex"), gray("mgus2", "pcm", "sex", TRUE), gray("colon", "recurrence", "treatment"),
              gray("colon", "recurrence", "extent", TRUE), gray("rotterdam", "recurrence", "size")),
  peers = list(peers("rotterdam", c("size", "age", "meno", "grade", "nodes", "hormon", "chemo")),
               peers("colon", c("treatment", "sex", "age", "nodes", "extent", "obstruct")),
               peers("mgus2", c("sex", "age", "hgb", "mspike")))), auto_unbox = TRUE, digits = I(12), pretty = TRUE), "\n")
