#pragma once
#include <string>
#include <vector>

#include <sojourn/dbn/evidence.hpp>
#include <sojourn/io/csv.hpp>

namespace sojourn {

/// The names of the columns. A file has a row for each finding, with `node`, `state` and perhaps
/// `likelihood`; or it has a row for each slice, with a column for each node that it covers.
struct EvidenceColumns {
  std::string id = "id";
  std::string slice = "slice";  ///< A static network needs none.
  std::string node = "node";
  std::string state = "state";
  std::string likelihood = "likelihood";  ///< Where it is filled in, the evidence is soft.
  std::vector<std::string> ignore{};      ///< Columns to leave unread.
  /// In place of slices, if the network has a length of slice: the time since slice 0, in its unit.
  std::string time = "time";
  /// With no column of subjects or of slices, each row is a subject in slice 0. Otherwise a
  /// two-slice network refuses such rows, which might be the slices of one subject.
  bool rows_are_subjects = false;
  /// The times are on some other clock, such as age, and each subject's earliest is slice 0.
  bool from_first_visit = false;

  [[nodiscard]] CsvOptions csv(const dbn::Network& network) const {
    CsvOptions options{.expected = {id, slice, time, node, state}};
    for (const auto& name : network.nodes().names())
      if (options.expected.size() < 100) options.expected.push_back(name);
    return options;
  }
};

struct Subjects {
  Labels ids{};  ///< In the order met; empty if there is no such column.
  std::vector<dbn::Evidence> evidence{};
  /// Of columns that are neither read nor ignored, and of values far from those learned from.
  std::vector<std::string> warnings{};
};

}  // namespace sojourn
