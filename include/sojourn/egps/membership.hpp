#pragma once
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/missing_values.hpp>
#include <sojourn/egps/detail/prediction.hpp>
#include <sojourn/egps/rows.hpp>

// Predictions. A probability for a row that lacks a measure is the mean over the values that it
// might have, given its others.
namespace sojourn::egps {

/// The index of each row's state, or `unassigned`.
[[nodiscard]] inline std::vector<Index> assign(const Configuration& configuration,
                                               const Rows& rows) {
  return rows.over(configuration.measures(), [&](const Rows::View& values) {
    std::vector<Index> states(to_size(values.rows()));
    detail::for_each_block(configuration, values, [&](Index first, const Rows::View& block) {
      detail::write_states(std::span(states).subspan(to_size(first), to_size(block.rows())),
                           configuration, block);
    });
    return states;
  });
}

/// The one-class rule: a row in a d-state gets its type, and any other stays `unknown`.
[[nodiscard]] inline std::vector<Status> one_class_rule(const Configuration& configuration,
                                                        const Rows& rows) {
  std::vector<Status> types;
  for (const Index state : assign(configuration, rows))
    types.push_back(state == unassigned ? Status::unknown : configuration[state].type);
  return types;
}

struct MembershipOptions {
  double softness = 0.2;  ///< h, in standard deviations along a face's normal; 0 is hard.
  bool trend = true;      ///< If not, the risk is that of the states alone, whatever is blank.
};

inline void validate(const MembershipOptions& options) {
  require(options.softness == 0 || (options.softness >= 1e-100 && options.softness <= 1e100),
          "the softness must be 0, or from 1e-100 to 1e100, not ", options.softness);
}

/// p(s|x), with a row for each x and a column for each state. A d-state weighs the logistic
/// function of depth / h, and the c-state the product of their complements.
[[nodiscard]] inline Matrix<> membership(const Configuration& configuration, const Rows& rows,
                                         const MembershipOptions& options = {}) {
  validate(options);
  const auto predict = [&](const Rows::View& block) {
    return detail::block_membership(configuration, block, options.softness);
  };
  return rows.over(configuration.measures(), [&](const Rows::View& values) {
    Matrix<> weights(values.rows(), configuration.size());
    detail::write_predictions(weights, configuration, values, predict);
    return weights;
  });
}

/// The sum over states of outputs[s] p(s|x). An average of p-values is not a p-value.
[[nodiscard]] inline Vector<> weighted_output(const Configuration& configuration, const Rows& rows,
                                              const Vector<>& outputs,
                                              const MembershipOptions& options = {}) {
  require(outputs.size() == configuration.size(), "there are ", outputs.size(), " outputs for ",
          configuration.size(), " states");
  return membership(configuration, rows, options) * outputs;
}

namespace detail {

[[nodiscard]] inline Vector<> summarised_risk(const Configuration& configuration, const Rows& rows,
                                              const MembershipOptions& options, Summary summary) {
  validate(options);
  const auto predict = [&](const MatrixView& block) -> Matrix<> {
    return block_risk(configuration, block, options.softness, options.trend);
  };
  return rows.over(configuration.measures(), [&](const MatrixView& values) {
    const auto summarised = [&](Summary kept) {
      Vector<> risks(values.rows());
      write_predictions(risks, configuration, values, predict, kept);
      return risks;
    };
    if (!options.trend || configuration.blanks().empty()) return summarised(summary);
    const auto adjusted = [&](const Vector<>& plain) {
      return with_blanks_allowed_for(plain, configuration, values);
    };
    const Vector<> means = summarised(Summary::mean);
    if (summary == Summary::mean) return adjusted(means);
    // The risk is taken to have two values, r - r k and r + (1 - r) k, with the chances 1 - r and
    // r. Its mean is then r, and its deviation k sqrt(r (1 - r)).
    const Array<> r = means, spread = (r * (1 - r)).sqrt();
    const Array<> k = (summarised(Summary::deviation).array() / (spread + 1e-300)).min(1.0);
    return Vector<>(spread * (adjusted(r + (1 - r) * k) - adjusted(r - r * k)).array().abs());
  });
}

}  // namespace detail

/// p(+|x) for each row: the sum of p(+|s) p(s|x), averaged with the trend by its weight. Any
/// `BlankEffects` then apply.
[[nodiscard]] inline Vector<> risk(const Configuration& configuration, const Rows& rows,
                                   const MembershipOptions& options = {}) {
  return detail::summarised_risk(configuration, rows, options, detail::Summary::mean);
}

/// The standard deviation of each row's risk over the values that it lacks: how far measuring them
/// would typically move it. It is 0 for a row that lacks none.
[[nodiscard]] inline Vector<> risk_deviation(const Configuration& configuration, const Rows& rows,
                                             const MembershipOptions& options = {}) {
  return detail::summarised_risk(configuration, rows, options, detail::Summary::deviation);
}

/// The combined rule: '+' where p(+|x) > p(-|x).
[[nodiscard]] inline std::vector<Status> combined_rule(const Configuration& configuration,
                                                       const Rows& rows,
                                                       const MembershipOptions& options = {}) {
  std::vector<Status> types;
  for (const double probability : risk(configuration, rows, options)) {
    const Status likelier = probability > 0.5 ? Status::positive : Status::negative;
    types.push_back(std::isnan(probability) ? Status::unknown : likelier);
  }
  return types;
}

}  // namespace sojourn::egps
