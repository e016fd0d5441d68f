# Times rpart at its fastest, without surrogates: Rscript tree_time.R DATA.csv [FOLDS]
# With FOLDS it fits without each fold in turn, and predicts that fold.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], colClasses = "numeric")
data$status <- factor(data$status)
fit <- function(rows) rpart(status ~ ., rows, xval = 0, maxsurrogate = 0, maxcompete = 0)
spent <- system.time(if (length(arguments) == 1) fit(data) else {
  fold <- seq_len(nrow(data)) %% as.integer(arguments[2])
  for (k in unique(fold)) predict(fit(data[fold != k, ]), data[fold == k, ])
})
cat(sprintf('{"seconds": %.3f}\n', sum(spent[1:2])))
