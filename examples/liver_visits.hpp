#pragma once
#include <sojourn/io/biomarkers.hpp>

#include "example.hpp"

namespace sojourn::examples {

/// The Mayo Clinic's visits of patients with primary biliary cirrhosis. Type '+' is death within
/// two years of the visit, and the subtype is the histologic stage.
inline Biomarkers liver_visits() {
  return read_biomarkers(data_file("pbcseq.csv"),
                         {.geno = {"bili", "albumin", "alk_phos", "ast", "platelet", "protime"},
                          .enviro = {"age", "female", "trt"},
                          .time = "time",
                          .event = "event",
                          .exits = {{"1", "transplant"}, {"2", "death"}},
                          .subtype = "subtype",
                          .subject = "id",
                          .visit = "day",
                          .folds = "fold"});
}

}  // namespace sojourn::examples
