#pragma once
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/dbn/table.hpp>

namespace sojourn::dbn {

struct NamedArc {
  std::string from{}, to{};
  bool previous = false;  ///< `from` is in the slice before.

  /// "Stage", or "Stage[t-1]".
  [[nodiscard]] std::string parent() const { return previous ? from + "[t-1]" : from; }

  friend bool operator==(const NamedArc&, const NamedArc&) = default;
};

enum class StructureScore { bic, bdeu };

struct StructureOptions {
  StructureScore score = StructureScore::bic;
  double sample_size = 1;  ///< BDeu's equivalent sample size.
  /// An arc within a slice holds in slice 0 as well. One into the outcome is always from the slice
  /// before. A forbidden arc may have "*" for any node at either end.
  std::vector<NamedArc> required{}, forbidden{};
  std::optional<Index> most_parents{};
  Index bins = 4;  ///< By quantiles, for each number that has no `cuts`.
  std::map<std::string, std::vector<double>> cuts{};
  std::optional<double> slice_length{};  ///< By default, the usual time between visits.
  /// Of the risks that are wanted. Slices whose length no visits set are no longer than this.
  double earliest_time = infinity;
  std::string target{};  ///< Among cases, a node to predict, whose parents are sought harder.
  std::map<std::string, Form> forms{};  ///< Nodes whose tables have few parameters.
  bool steady = false;                  ///< No table may change with the slice.
  bool usual_levels = true;             ///< A noisy measure may gain a node for its running mean.
  double prior = 1;                     ///< As in `LearnOptions`.
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

}  // namespace sojourn::dbn
