#pragma once
#include <filesystem>
#include <string>

#include <sojourn/io/biomarkers.hpp>

/// wdbc, gbsg or pbcseq, with its folds and follow-up.
inline sojourn::Biomarkers biomarker_table(const std::string& name) {
  sojourn::BiomarkerOptions columns{.subject = "id", .folds = "fold"};
  if (name != "wdbc") {
    columns.time = "time";
    columns.event = "event";
    columns.subtype = "subtype";
  }
  if (name == "pbcseq") {
    columns.visit = "day";
    columns.exits = {{"1", "transplant"}, {"2", "death"}};
  }
  return read_biomarkers(
      std::filesystem::path(SOJOURN_SOURCE_DIR) / "examples/data" / (name + ".csv"), columns);
}
