# Times rpart at its fastest, without cross-validation or surrogates: Rscript tree_time.R DATA.csv
library(rpart)
data <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "numeric")
data$status <- factor(data$status)
spent <- system.time(rpart(status ~ ., data, xval = 0, maxsurrogate = 0, maxcompete = 0))
cat(sprintf('{"seconds": %.3f}\n', sum(spent[1:2])))
