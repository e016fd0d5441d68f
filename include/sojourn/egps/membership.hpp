#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>

namespace sojourn::egps {

/// The state of a row that lacks a measure which decides it.
inline constexpr Index unassigned = -1;

/// The index of each row's state. The columns are the configuration's measures, in its order.
[[nodiscard]] inline std::vector<Index> assign(const Configuration& configuration,
                                               const Matrix<>& rows) {
  require(rows.cols() == std::ssize(configuration.measures()), "the rows have ", rows.cols(),
          " measures, and the states ", configuration.measures().size());
  std::vector<Index> states(to_size(rows.rows()), configuration.d_states());
  for (Index s = configuration.d_states(); s-- > 0;) {
    std::vector<Index> verdict(states.size(), s);
    for (const Face& face : configuration[s].faces) {
      const Vector<> height = heights(face.normal, rows);
      for (std::size_t i = 0; i < states.size(); ++i) {
        if (std::isnan(height[to_index(i)])) {
          if (verdict[i] == s) verdict[i] = unassigned;
        } else if (!face.admits(height[to_index(i)])) {
          verdict[i] = states[i];
        }
      }
    }
    // States are disjoint, so a row known to be in another is not in this one.
    for (std::size_t i = 0; i < states.size(); ++i)
      if (verdict[i] != unassigned || states[i] == configuration.d_states()) states[i] = verdict[i];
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
};

namespace detail {

/// How far each row is inside the nearest face, in spreads; negative outside.
[[nodiscard]] inline Vector<> depths(const Polytope& region, const Matrix<>& rows) {
  Vector<> least = Vector<>::Constant(rows.rows(), infinity);
  for (const Face& face : region) {
    const Vector<> height = heights(face.normal, rows);
    for (Index i = 0; i < least.size(); ++i) {
      const double depth = (face.offset - height[i]) / face.spread;
      if (depth < least[i] || std::isnan(depth)) least[i] = depth;
    }
  }
  return least;
}

[[nodiscard]] inline double log_logistic(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

}  // namespace detail

/// p(s|x), with a row for each x and a column for each state. A d-state weighs the logistic
/// function of depth / h, and the c-state the product of their complements. Missing values give
/// `undefined`.
[[nodiscard]] inline Matrix<> membership(const Configuration& configuration, const Matrix<>& rows,
                                         const MembershipOptions& options = {}) {
  require(options.softness >= 0 && std::isfinite(options.softness),
          "the softness must be finite and not negative, not ", options.softness);
  const Index last = configuration.d_states();
  Matrix<> weights = Matrix<>::Zero(rows.rows(), configuration.size());
  if (options.softness == 0 || last == 0) {
    for (Index i = 0; const Index state : assign(configuration, rows)) {
      if (state == unassigned)
        weights.row(i++).setConstant(undefined);
      else
        weights(i++, state) = 1.0;
    }
    return weights;
  }

  for (Index s = 0; s < last; ++s)
    weights.col(s) = detail::depths(configuration[s].faces, rows) / options.softness;
  Vector<> logs(configuration.size());
  for (Index i = 0; i < rows.rows(); ++i) {
    logs[last] = configuration[last].training.rows() > 0 ? 0.0 : -infinity;
    for (Index s = 0; s < last; ++s) {
      logs[s] = detail::log_logistic(weights(i, s));
      logs[last] += logs[s] - weights(i, s);
    }
    const double largest = logs.maxCoeff();
    for (double& weight : logs) weight = std::exp(weight - largest);
    weights.row(i) = logs / logs.sum();
  }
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

/// p(+|x) for each row.
[[nodiscard]] inline Vector<> risk(const Configuration& configuration, const Matrix<>& rows,
                                   const MembershipOptions& options = {}) {
  return weighted_output(configuration, rows, state_risks(configuration), options);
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
