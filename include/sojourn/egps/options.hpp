#pragma once
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>

namespace sojourn::egps {

/// The directions that a cut may take. Each kind includes those before it.
enum class Cuts : std::uint8_t { axis, fisher, svm };

enum class Faces : std::uint8_t {
  readable,  ///< A face has at most four terms, except along the signature of a wide table.
  rich       ///< It may also weigh every measure.
};

/// Thresholds on one measure. A value equal to one belongs to the cell below it.
struct GridLines {
  std::string measure{};
  std::vector<double> thresholds{};
};

struct SearchOptions {
  double least_share = 0.05;  ///< A d-state is not rare: it holds this share of the rows,
  Index least_rows = 10;      ///< and this many.
  double odds_ratio = 3.0;    ///< Its odds are at least this many times p0 / (1 - p0).
  Index most_states = 12;     ///< Of d-states.
  Index most_faces = 4;       ///< Of one cut, besides those that part it from its neighbours.
  Cuts cuts = Cuts::svm;
  Faces faces = Faces::readable;
  bool logarithms = true;  ///< Whether a skewed measure may be taken on a log scale.
  bool sharpen = true;     ///< Whether faces are turned to fit the rows near them.
  /// A longer table is searched on a sample of this size, and its faces are then fitted to every
  /// row. The sample grows until a tenth of this size is of the rarer type. 0 searches all rows.
  Index search_rows = 50'000;
  std::vector<GridLines> grid{};  ///< The start. Without it, the start is the whole domain.
  std::uint64_t seed = 1;
};

inline void validate(const SearchOptions& options) {
  require(options.least_share >= 0 && options.least_share <= 1,
          "a state's least share must be from 0 to 1, not ", options.least_share);
  require(options.least_rows >= 1, "a state's least number of rows must be positive");
  require(options.odds_ratio >= 1 && std::isfinite(options.odds_ratio),
          "the odds ratio must be finite and at least 1, not ", options.odds_ratio);
  require(options.most_states >= 1 && options.most_states <= Configuration::most_states,
          "the most d-states must be from 1 to ", Configuration::most_states);
  require(options.most_faces >= 1 && options.most_faces <= 16,
          "the most faces must be from 1 to 16");
  require(options.search_rows == 0 || options.search_rows >= 1000,
          "the rows to search must be 0, for all, or at least 1000");
}

}  // namespace sojourn::egps
