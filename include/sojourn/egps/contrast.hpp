#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/significance.hpp>

// The options and results of comparing groups of rows.
namespace sojourn::egps {

struct DifferentiationOptions {
  std::vector<std::string> measures{};  ///< By default the geno-measures, or all if there is none.
  Index permutations = 999;
  Index most_measures = 50;  ///< With more, only the t-tests are made.
  Index most_rows = 5000;    ///< With more, the tests by permutation are not made.
  std::uint64_t seed = 1;
  int threads = 0;
};

struct AdjustedTest : TestResult {
  double adjusted_p = undefined;  ///< By Holm's method.
};

struct MeasureContrast {
  Index measure = 0;  ///< Among the states' measures; from `differentiate_within`, the samples'.
  double difference = undefined;  ///< The first group's mean less the second's.
  AdjustedTest welch{};           ///< Adjusted over all pairs and measures.
  bool by_construction = false;   ///< The faces use this measure, so the states must differ in it.
};

/// (3b) Two groups of rows compared. The last three tests are this library's versions of Xu's. A
/// test that could not be made is undefined; the others are adjusted over the pairs.
struct Contrast {
  std::string first{}, second{};
  Index first_rows = 0, second_rows = 0;
  std::vector<MeasureContrast> measures{};
  bool by_construction = false;  ///< Of any of the measures.
  AdjustedTest hotelling{}, boundary{}, model{}, property{};
};

}  // namespace sojourn::egps
