#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/detail/to_digits.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::dbn::detail {

using sojourn::detail::to_digits;

/// A value that many share cannot fill more than one bin. This is the weight of each of the others.
[[nodiscard]] inline double weight_of_a_bin(std::vector<double> weights, Index bins) {
  const Index count = std::min(bins, std::ssize(weights));
  std::ranges::partial_sort(weights, weights.begin() + count, std::greater<>());
  double rest = std::accumulate(weights.begin(), weights.end(), 0.0);
  auto left = static_cast<double>(count);
  for (auto next = weights.begin(); left > 1 && *next > rest / left; --left) rest -= *next++;
  return rest / std::max(left, 1.0);
}

/// Cuts that part weighted values into at most `bins` bins of nearly equal weight. None is empty,
/// and each cut has as few digits as moves a twenty-fifth of a bin.
[[nodiscard]] inline std::vector<double> quantile_cuts(
    std::vector<std::pair<double, double>> weighted, Index bins) {
  std::ranges::sort(weighted);
  std::vector<double> values, weights;  // of the distinct values
  for (const auto& [value, weight] : weighted) {
    if (values.empty() || value > values.back()) {
      values.push_back(value);
      weights.push_back(0);
    }
    weights.back() += weight;
  }
  const double most = weight_of_a_bin(weights, bins);
  std::vector<double> below{0};
  for (const double weight : weights) below.push_back(below.back() + std::min(weight, most));
  const auto place_of = [&](double cut) {
    return to_size(std::ranges::lower_bound(values, cut) - values.begin());
  };
  std::vector<double> cuts;
  for (std::size_t last = 0; std::ssize(cuts) + 1 < bins && last + 1 < values.size();) {
    // What a tie has left is shared among the bins that remain.
    const double each = (below.back() - below[last]) / static_cast<double>(bins - std::ssize(cuts));
    const double aim = below[last] + each;
    std::size_t place = to_size(std::ranges::lower_bound(below, aim) - below.begin());
    if (place == below.size() || below[place] - aim > aim - below[place - 1]) --place;
    place = std::clamp(place, last + 1, values.size() - 1);
    double cut = values[place];
    for (int digits = 15; digits >= 1; --digits) {
      const double rounded = to_digits(values[place], digits);
      const std::size_t moved = place_of(rounded);
      if (moved > last && moved < values.size() &&
          std::abs(below[moved] - below[place]) <= each / 25)
        cut = rounded;
    }
    cuts.push_back(cut);
    last = place_of(cut);
  }
  return cuts;
}

/// Weights under which quantiles make the bins that lose least in squared error: the cube root of
/// the density (Panter and Dite, 1951). So a stretch that few values lie in is not left in one bin.
[[nodiscard]] inline std::vector<std::pair<double, double>> weighted_for_error(
    const std::vector<double>& values) {
  constexpr double cells = 30;
  std::vector<std::pair<double, double>> weighted;
  if (values.empty()) return weighted;
  const auto [least, greatest] = std::ranges::minmax(values);
  const auto cell = [least = least, width = (greatest - least) / cells + 1e-12](double x) {
    return static_cast<std::size_t>((x - least) / width);
  };
  std::vector<double> counts(cell(greatest) + 1);
  for (const double value : values) ++counts[cell(value)];
  weighted.reserve(values.size());
  for (const double value : values)
    weighted.emplace_back(value, std::pow(counts[cell(value)], -2.0 / 3));
  return weighted;
}

}  // namespace sojourn::dbn::detail
