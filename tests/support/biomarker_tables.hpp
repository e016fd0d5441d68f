#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/io/biomarkers.hpp>

/// The rows that have a status and every measure, which the peers were given.
inline sojourn::Biomarkers whole_rows(const sojourn::Biomarkers& table) {
  using namespace sojourn;
  std::vector<Index> rows = usable_rows(table.samples);
  std::erase_if(rows, [&](Index row) { return !table.samples.is_complete(row); });
  Biomarkers whole{.samples = select_rows(table.samples, rows)};
  for (const Index row : rows) whole.folds.push_back(table.folds[to_size(row)]);
  return whole;
}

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
