# The sums of squares that the recipe reaches on each transition of the example cohorts.
# Usage, in this folder: Rscript rubio_recipe.R > rubio_recipe.json
source("../benchmarks/peers/rubio_recipe.R")
files <- c("bladder.csv", "bladder_recurrent.csv", "colon.csv", "mgus2.csv", "rotterdam.csv")

transitions <- function(file) {
  d <- read.csv(file.path("../../examples/data", file))
  edges <- unique(d[d$to != "", c("from", "to")])
  edges <- edges[order(edges$from, edges$to), ]
  fit <- function(from, to) fit_branch(d, from, to, modes$pgamma$cdf)[c("from", "to", "probability", "sum_of_squares")]
  unname(Map(fit, edges$from, edges$to))
}

about <- sprintf(paste("The least sums of squares that tests/benchmarks/peers/rubio_recipe.R (R %s, mode pgamma)",
                       "reaches on each transition."), getRversion())
cat(jsonlite::toJSON(list(about = about, cohorts = sapply(files, transitions, simplify = FALSE)),
                     auto_unbox = TRUE, digits = I(10), pretty = 1), "\n")
