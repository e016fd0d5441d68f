#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include <sojourn/core/detail/pack.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>

namespace sojourn::egps {

/// The state of a row that lacks a measure which decides it.
inline constexpr Index unassigned = -1;

namespace detail {

inline void require_columns(const Configuration& configuration, const Matrix<>& rows) {
  require(rows.cols() == std::ssize(configuration.measures()), "the rows have ", rows.cols(),
          " measures, and the states ", configuration.measures().size());
}

/// Calls visit(first, heights) with normal . row for the rows from the first, by blocks that stay
/// in the cache.
template <std::invocable<std::size_t, std::span<double>> Visit>
void for_each_block(const Vector<>& normal, const Matrix<>& rows, const Visit& visit) {
  std::array<double, 1024> block{};
  for (std::size_t first = 0; first < to_size(rows.rows()); first += block.size()) {
    const std::span sums(block.data(), std::min(block.size(), to_size(rows.rows()) - first));
    std::fill(sums.begin(), sums.end(), 0.0);
    for (Index j = 0; j < rows.cols(); ++j)
      if (normal[j] != 0) add_to(sums, normal[j], column(rows, j).subspan(first));
    visit(first, sums);
  }
}

/// How far each row is inside the nearest face, in spreads; negative outside.
inline void write_depths(std::span<double> depths, const Polytope& region, const Matrix<>& rows) {
  std::fill(depths.begin(), depths.end(), infinity);
  for (const Face& face : region) {
    const auto nearer = [offset = face.offset, spread = face.spread](auto& least,
                                                                     const auto& height) {
      const auto depth = (offset - height) / spread;
      const auto lesser = depth >= least ? least : depth;
      least = least <= infinity ? lesser : least;  // so that either one's NaN prevails
    };
    for_each_block(face.normal, rows, [&](std::size_t first, std::span<double> heights) {
      sojourn::detail::update_entries(&depths[first], std::ssize(heights), nearer, heights.data());
    });
  }
}

/// Turns the depths in the d-states' columns into p(s|x), for a pack of rows from the `first`.
inline void weigh_depths(Matrix<>& weights, Index first, double softness, bool has_remainder) {
  using sojourn::detail::Pack;
  const Index last = weights.cols() - 1;
  const Index count = weights.rows() - first;
  const auto load = [&](Index s) { return Pack::load(&weights(first, s), count); };
  // Far outside, logistic(d) is exp(d). With no remainder only the ratios count, and a common shift
  // keeps them in range.
  Pack shift = 0.0;
  if (!has_remainder) {
    Pack nearest = -infinity;
    for (Index s = 0; s < last; ++s) nearest = nearest.max(load(s) / softness);
    shift = (nearest + 40).min(0.0);
  }
  Pack remainder = has_remainder ? 1.0 : 0.0;
  Pack total = 0.0;
  for (Index s = 0; s < last; ++s) {
    const Pack odds_against = bounded_exp(shift - load(s) / softness);
    const Pack inside = 1 / (1 + odds_against);
    remainder *= odds_against * inside;
    total += inside;
    inside.store(&weights(first, s), count);
  }
  remainder.store(&weights(first, last), count);
  const Pack scale = 1 / (total + remainder);
  for (Index s = 0; s <= last; ++s) (load(s) * scale).store(&weights(first, s), count);
}

}  // namespace detail

/// The index of each row's state. The columns are the configuration's measures, in its order.
[[nodiscard]] inline std::vector<Index> assign(const Configuration& configuration,
                                               const Matrix<>& rows) {
  detail::require_columns(configuration, rows);
  enum Verdict : std::uint8_t { inside = 0, open = 1, outside = 2 };  // bits; `outside` prevails
  const Index remainder = configuration.d_states();
  std::vector<Index> states(to_size(rows.rows()), remainder);
  for (Index s = remainder; s-- > 0;) {
    std::vector<std::uint8_t> verdicts(states.size(), inside);
    for (const Face& face : configuration[s].faces) {
      detail::for_each_block(face.normal, rows, [&](std::size_t i, std::span<double> heights) {
        for (const double height : heights) {
          const int verdict = std::isnan(height) ? open : outside * int{!face.admits(height)};
          verdicts[i++] |= static_cast<std::uint8_t>(verdict);
        }
      });
    }
    // States are disjoint, so a row known to be in another is not in this one.
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (verdicts[i] == open && states[i] == remainder) states[i] = unassigned;
      states[i] = verdicts[i] == inside ? s : states[i];
    }
  }
  return states;
}

/// The one-class rule: a row in a d-state gets its type, and any other stays `unknown`.
[[nodiscard]] inline std::vector<Status> one_class_rule(const Configuration& configuration,
                                                        const Matrix<>& rows) {
  std::vector<Status> types;
  for (const Index state : assign(configuration, rows))
    types.push_back(state == unassigned ? Status::unknown : configuration[state].type);
  return types;
}

struct MembershipOptions {
  double softness = 0.2;  ///< h, in standard deviations along a face's normal; 0 is hard.
  bool trend = true;      ///< Whether the risk takes in the trend, or is that of the states alone.
};

/// p(s|x), with a row for each x and a column for each state. A d-state weighs the logistic
/// function of depth / h, and the c-state the product of their complements.
/// Missing values give `undefined`.
[[nodiscard]] inline Matrix<> membership(const Configuration& configuration, const Matrix<>& rows,
                                         const MembershipOptions& options = {}) {
  require(options.softness >= 0 && std::isfinite(options.softness),
          "the softness must be finite and not negative, not ", options.softness);
  detail::require_columns(configuration, rows);
  const Index last = configuration.d_states();
  Matrix<> weights(rows.rows(), configuration.size());
  if (options.softness == 0 || last == 0) {
    const std::vector<Index> states = assign(configuration, rows);
    for (Index s = 0; s <= last; ++s)
      for (Index i = 0; const Index state : states)
        weights(i++, s) = state == unassigned ? undefined : static_cast<double>(state == s);
    return weights;
  }

  for (Index s = 0; s < last; ++s)
    detail::write_depths(detail::column(weights, s), configuration[s].faces, rows);
  for (Index first = 0; first < rows.rows(); first += sojourn::detail::Pack::size)
    detail::weigh_depths(weights, first, options.softness, configuration[last].training.rows() > 0);
  return weights;
}

/// p(+|s) for each state: its training share of '+', with two rows' worth of the overall share.
[[nodiscard]] inline Vector<> state_risks(const Configuration& configuration) {
  const double overall = configuration.training().share(Status::positive);
  Vector<> risks(configuration.size());
  for (Index s = 0; const State& state : configuration.states())
    risks[s++] = (static_cast<double>(state.training.positives) + 2 * overall) /
                 static_cast<double>(state.training.rows() + 2);
  return risks;
}

/// The sum over states of outputs[s] p(s|x). An average of p-values is not a p-value.
[[nodiscard]] inline Vector<> weighted_output(const Configuration& configuration,
                                              const Matrix<>& rows, const Vector<>& outputs,
                                              const MembershipOptions& options = {}) {
  require(outputs.size() == configuration.size(), "there are ", outputs.size(), " outputs for ",
          configuration.size(), " states");
  const Matrix<> weights = membership(configuration, rows, options);
  Vector<> sums = detail::zeros(rows.rows());
  for (Index s = 0; s < outputs.size(); ++s)
    detail::add_to(detail::numbers(sums), outputs[s], detail::column(weights, s));
  return sums;
}

/// p(+|x) for each row: the sum of p(+|s) p(s|x), averaged with the trend by its weight. A row
/// that lacks a measure which only the trend uses gets the risk of the states alone.
[[nodiscard]] inline Vector<> risk(const Configuration& configuration, const Matrix<>& rows,
                                   const MembershipOptions& options = {}) {
  Vector<> risks = weighted_output(configuration, rows, state_risks(configuration), options);
  const Trend& trend = configuration.trend();
  if (trend.empty() || !options.trend) return risks;
  using sojourn::detail::Pack;
  detail::for_each_block(trend.slopes, rows, [&](std::size_t first, std::span<double> heights) {
    for (Index i = 0; i < std::ssize(heights); i += Pack::size) {
      const Index count = std::min(Pack::size, std::ssize(heights) - i);
      const Pack chance =
          1 / (1 + bounded_exp(-trend.intercept - Pack::load(&heights[to_size(i)], count)));
      double* const blended = &risks[to_index(first) + i];
      for (Index lane = 0; lane < count; ++lane)
        if (!std::isnan(chance(lane)))
          blended[lane] += trend.weight * (chance(lane) - blended[lane]);
    }
  });
  return risks;
}

/// The combined rule: '+' where p(+|x) > p(-|x).
[[nodiscard]] inline std::vector<Status> combined_rule(const Configuration& configuration,
                                                       const Matrix<>& rows,
                                                       const MembershipOptions& options = {}) {
  std::vector<Status> types;
  for (const double chance : risk(configuration, rows, options)) {
    const Status likelier = chance > 0.5 ? Status::positive : Status::negative;
    types.push_back(std::isnan(chance) ? Status::unknown : likelier);
  }
  return types;
}

}  // namespace sojourn::egps
