# The out-of-fold AUC of `sojourn states` beside ridge logistic regression's, on the three example
# tables and on real ones from R's packages MASS, rpart and survival. Each is tried whole, with
# readable and with rich faces, and with a sixth of its cells blank; the regression then has each
# blank filled with its column's mean. From the top of the repository:
#   Rscript tests/studies/egps_tables.R PATH_TO_SOJOURN
library(MASS)
library(survival)
data(kyphosis, stagec, package = "rpart")
sojourn <- commandArgs(trailingOnly = TRUE)[1]
options(width = 120)

auc <- function(risk, y) (mean(rank(risk)[y]) - (sum(y) + 1) / 2) / sum(!y)

# With the penalty |w|^2 / 2 on standardised columns, by Newton's method.
ridge_auc <- function(x, y, test) {
  x <- apply(x, 2, function(column) replace(column, is.na(column), mean(column[!test], na.rm = TRUE)))
  z <- cbind(1, scale(x, colMeans(x[!test, ]), pmax(apply(x[!test, ], 2, sd), 1e-12)))
  penalty <- diag(c(0, rep(1, ncol(x))))
  w <- numeric(ncol(z))
  for (step in 1:20) {
    p <- drop(plogis(z[!test, ] %*% w))
    w <- w + solve(crossprod(z[!test, ] * sqrt(p * (1 - p))) + penalty,
                   crossprod(z[!test, ], y[!test] - p) - penalty %*% w)
  }
  auc(z[test, ] %*% w, y[test])
}

# The AUC of the default risk, and that of the states alone.
states_auc <- function(x, y, fold, options = "") {
  file <- tempfile(fileext = ".csv")
  write.csv(data.frame(x, status = y, fold), file, row.names = FALSE)
  arguments <- c("states", file, "--status status --folds fold --certify none --json", options)
  ours <- jsonlite::fromJSON(system2(sojourn, arguments, stdout = TRUE, stderr = FALSE))
  c(ours$auc, ours$performance$auc_of_states)
}

compare <- function(x, y, fold) {
  ridge <- function(x) mean(sapply(unique(fold), function(k) ridge_auc(x, y, fold == k)))
  set.seed(78)
  blank <- replace(x, runif(length(x)) < 1 / 6, NA)
  setNames(c(ridge(x), states_auc(x, y, fold), states_auc(x, y, fold, "--faces rich"),
             ridge(blank), states_auc(blank, y, fold)),
           c("ridge", "readable", "alone", "rich", "alone", "blank: ridge", "readable", "alone"))
}

study <- function(measures, status) {
  rows <- na.omit(data.frame(measures, status))
  x <- model.matrix(~., rows[-ncol(rows)])[, -1]
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  set.seed(77)
  fold <- integer(nrow(x))
  for (type in c(TRUE, FALSE)) fold[rows$status == type] <- sample(rep_len(0:4, sum(rows$status == type)))
  compare(x, rows$status, fold)
}

example <- function(name) {
  rows <- read.csv(file.path("examples/data", paste0(name, ".csv")))
  measures <- setdiff(names(rows), c("id", "day", "time", "event", "subtype", "status", "fold"))
  rows <- na.omit(rows[c(measures, "status", "fold")])
  compare(as.matrix(rows[measures]), rows$status == 1, rows$fold)
}

event_by <- function(time, event, horizon) ifelse(time > horizon, FALSE, ifelse(event, TRUE, NA))
pima <- rbind(Pima.tr, Pima.te)
results <- rbind(
  wdbc = example("wdbc"), gbsg = example("gbsg"), pbcseq = example("pbcseq"),
  Aids2 = study(Aids2[c("state", "sex", "diag", "T.categ", "age")], Aids2$status == "D"),
  biopsy = study(biopsy[2:10], biopsy$class == "malignant"),
  birthwt = study(transform(birthwt[2:9], race = factor(race)), birthwt$low == 1),
  Boston = study(Boston[1:13], Boston$medv > 25),
  crabs = study(crabs[4:8], crabs$sex == "M"),
  fgl = study(fgl[1:9], fgl$type == "WinF"),
  kyphosis = study(kyphosis[2:4], kyphosis$Kyphosis == "present"),
  Melanoma = study(Melanoma[3:7], Melanoma$status == 1),
  mgus2 = study(mgus2[c("age", "sex", "hgb", "creat", "mspike")], event_by(mgus2$futime, mgus2$death == 1, 60)),
  nwtco = study(nwtco[c("instit", "histol", "stage", "age")], nwtco$rel == 1),
  Pima = study(pima[1:7], pima$type == "Yes"),
  retinopathy = study(retinopathy[c("laser", "eye", "age", "type", "trt", "risk")], retinopathy$status == 1),
  stagec = study(stagec[3:8], stagec$pgstat == 1),
  transplant = study(transplant[c("age", "sex", "abo", "year")], transplant$event == "death"),
  veteran = study(veteran[c(1, 2, 5:8)], event_by(veteran$time, veteran$status == 1, 90))
)
print(round(rbind(results, mean = colMeans(results)), 4))
