#pragma once
#include <map>
#include <string>
#include <vector>

#include <sojourn/io/csv.hpp>

namespace sojourn {

/// Names of columns; an empty one is not read. Every column without another use is a measure.
struct BiomarkerOptions {
  std::string status = "status";
  std::string positive{};               ///< The status of type '+', if it is not 1, TRUE or yes.
  std::vector<std::string> measures{};  ///< If given, only these are measures.
  std::vector<std::string> ignore{};
  std::vector<std::string> geno{}, enviro{};  ///< Other measures are pheno.
  std::string time{}, event{};  ///< The follow-up after each sample, and how it ended.
  std::string censored{};       ///< The event that means none, if not 0, FALSE, no or "censored".
  std::map<std::string, std::string> exits{};  ///< Names for the event's codes: {"2", "death"}.
  std::string subtype{};
  std::string subject{};  ///< By default one such as `id` that repeats and is not ignored.
  std::string visit{};    ///< Orders a subject's rows. By default, falling `time` does.
  std::string folds{};

  [[nodiscard]] CsvOptions csv() const {
    CsvOptions layout{.expected = measures};
    if (!status.empty()) layout.expected = {status};
    return layout;
  }
};

}  // namespace sojourn
