#!/usr/bin/env bash
# Writes the .net files of tests/data/networks: hmm.bif with pyAgrum, and an invented network with bnlearn.
set -e
cd "$(dirname "$0")/../../data/networks"
"${PYTHON:-python3}" -c 'import pyagrum as gum; gum.saveBN(gum.loadBN("hmm.bif"), "hmm_pyagrum.net")'
"${RSCRIPT:-Rscript}" - <<'END'
library(bnlearn)
states <- list(ill = c("no", "yes"), `blood group` = c("A or B", "O"), `dose(mg)` = c("[0,1]", "(1,5]", "(5,9]"))
graph <- empty.graph(names(states))
arcs(graph) <- rbind(c("blood group", "ill"), c("dose(mg)", "ill"))
ill <- c(0.1, 0.2, 0.3, 0.4, 0.5, 0.6)  # the blood group varies fastest
write.net("dose_bnlearn.net", custom.fit(graph, list(
  ill = array(rbind(1 - ill, ill), lengths(states), states),
  `blood group` = array(c(0.25, 0.75), 2, states[2]),
  `dose(mg)` = array(c(0.5, 0.3, 0.2), 3, states[3]))))
END
