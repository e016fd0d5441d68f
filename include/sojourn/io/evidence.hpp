#pragma once
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/detail/networks/evidence_reader.hpp>
#include <sojourn/io/evidence_columns.hpp>

namespace sojourn {

/// The evidence on many subjects, such as sequences to learn from. Rows may come in any order.
[[nodiscard]] inline Subjects read_subjects(const Csv& csv, const dbn::Network& network,
                                            const EvidenceColumns& columns = {}) {
  if (columns.id != EvidenceColumns().id) static_cast<void>(csv.column(columns.id));
  return detail::EvidenceReader(csv, network, columns).read(true);
}

[[nodiscard]] inline Subjects read_subjects(const std::filesystem::path& path,
                                            const dbn::Network& network,
                                            const EvidenceColumns& columns = {}) {
  return read_subjects(read_csv(path, columns.csv(network)), network, columns);
}

/// A warning for each column of a file of evidence that is neither read nor ignored, and for each
/// node with a value far outside the ones that it was learned from.
[[nodiscard]] inline std::vector<std::string> evidence_warnings(
    const Csv& csv, const dbn::Network& network, const EvidenceColumns& columns = {}) {
  return detail::EvidenceReader(csv, network, columns).read(false).warnings;
}

/// The evidence on one subject.
[[nodiscard]] inline dbn::Evidence read_evidence(const Csv& csv, const dbn::Network& network,
                                                 const EvidenceColumns& columns = {}) {
  Subjects subjects = detail::EvidenceReader(csv, network, columns).read(false);
  if (subjects.evidence.size() > 1)
    refuse(csv.place(-1, csv.column(columns.id)), ": evidence is on one subject, but there are ",
           subjects.evidence.size());
  return std::move(subjects.evidence.front());
}

[[nodiscard]] inline dbn::Evidence read_evidence(const std::filesystem::path& path,
                                                 const dbn::Network& network,
                                                 const EvidenceColumns& columns = {}) {
  return read_evidence(read_csv(path, columns.csv(network)), network, columns);
}

}  // namespace sojourn
