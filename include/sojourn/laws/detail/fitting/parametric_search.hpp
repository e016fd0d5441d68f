#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/hazard_likelihood.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

struct ParametricTuning {
  /// Gains in log-likelihood for each event, as Newton's step predicts them. The search aims at
  /// the first, which is near rounding. It has converged if it stalls within the second.
  static constexpr double final_gain = 1e-13;
  static constexpr double converged_gain = 1e-8;
  static constexpr int most_steps = 300;      ///< A curved ridge to a limit can take a hundred.
  static constexpr int most_final_steps = 8;  ///< More show that condensing has misled the search.
  static constexpr int most_halvings = 40;
  static constexpr int most_corrections = 2;
  static constexpr double hessian_step = 1e-6;     ///< A hundredth of the narrowest law's spread.
  static constexpr double least_curvature = 1e-9;  ///< Less, beside the diagonal, is rounding.
  static constexpr Index least_condensed = 60;     ///< Fewer times gain nothing by condensing.
  static constexpr double condensing_width = 0.3;  ///< Times the spread of log time, up to 1.
  static constexpr std::array narrowings{1.0, 8.0, 64.0};  ///< The last resolves the sharpest edge.
  static constexpr double condensing_error = 1e-3;  ///< For each event, beyond which it has misled.
};

struct ParametricMaximum {
  Vector<> theta{};
  Score score{};
  bool converged = false;
};

/// What the starts and the limits of a parametric fit take from the data.
struct EventSummary {
  explicit EventSummary(const Likelihood& likelihood) : weight(likelihood.events[0]) {
    double seen = 0.0, squares = 0.0;
    for (const Terms& terms : likelihood.terms) {
      enters_late =
          enters_late || (terms.kind == Terms::Kind::survival && terms.weight.front() < 0);
      for (std::size_t i = 0; terms.are_events_of(0) && i < terms.time.size(); ++i) {
        const double deviation = std::log(terms.middle(i)) - events.mean;  // Welford's update
        const double share = terms.weight[i] / (seen += terms.weight[i]);
        events.mean += share * deviation;
        squares += (1 - share) * terms.weight[i] * deviation * deviation;
      }
    }
    const double exposure = time_at_risk(likelihood);
    require<NoEstimate>(exposure > 1e-14 * weight * likelihood.first_entry,
                        "every wait ends as it enters, so no time is spent at risk");
    exponential = LogMoments::of_exponential(weight / exposure);
    differ = squares > 0;
    if (differ) events.sd = std::sqrt(squares / seen);
  }

  double weight;
  LogMoments events;       ///< Of the event times, as if nothing were censored or truncated.
  LogMoments exponential;  ///< Of the law whose rate is the events over the time at risk.
  bool differ = false;     ///< Whether there are two event times or more.
  bool enters_late = false;
};

/// The limits of theta in a fit.
struct ParameterLimits {
  /// One event time says nothing of spread: the likelihood may grow for ever as the law narrows.
  /// It is then kept as wide as an exponential law.
  ParameterLimits(const LawFamily& family, const EventSummary& data)
      : lower(family.size()), upper(family.size()) {
    using Narrows = FamilyParameter::Narrows;
    const Vector<> wide = family.start(data.exponential);
    for (Index j = 0; const FamilyParameter& parameter : family.parameters()) {
      lower[j] =
          !data.differ && parameter.narrows == Narrows::downwards ? wide[j] : parameter.lower;
      upper[j] = !data.differ && parameter.narrows == Narrows::upwards ? wide[j] : parameter.upper;
      ++j;
    }
  }

  [[nodiscard]] Vector<> clamp(const Vector<>& theta) const {
    return theta.cwiseMax(lower).cwiseMin(upper);
  }

  Vector<> lower;
  Vector<> upper;
};

/// The inverse of an information matrix, by its principal axes. The likelihood need not be concave,
/// so each eigenvalue counts by its size. The parameters that are `held` do not move.
class InverseInformation {
 public:
  InverseInformation(const Matrix<>& information, const Array<bool>& held) {
    const Array<> diagonal = information.diagonal().cwiseAbs();
    const Vector<> scale = (held || diagonal == 0).select(0.0, diagonal.sqrt().inverse());
    Matrix<> correlation = scale.asDiagonal() * information * scale.asDiagonal();
    correlation.diagonal() += held.cast<double>().matrix();
    const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(correlation);
    axes_ = scale.asDiagonal() * eigen.eigenvectors();
    curvatures_ = eigen.eigenvalues().cwiseAbs().cwiseMax(ParametricTuning::least_curvature);
  }

  [[nodiscard]] Vector<> newton_step(const Vector<>& gradient) const {
    return axes_ * (axes_.transpose() * gradient).cwiseQuotient(curvatures_);
  }

  /// The same without the flattest axis: the way back to the crest of a ridge.
  [[nodiscard]] Vector<> step_to_crest(const Vector<>& gradient) const {
    Index flattest = 0;
    const double least = curvatures_.minCoeff(&flattest);
    return newton_step(gradient) - axes_.col(flattest) * axes_.col(flattest).dot(gradient) / least;
  }

 private:
  Matrix<> axes_;
  Vector<> curvatures_;
};

/// Maximum likelihood in one family, by Newton's method within limits. Only steps that gain are
/// taken, so the answer is no worse than any start.
class ParametricSearch {
 public:
  /// The Hessian comes from `terms`.
  ParametricSearch(const LawFamily& family, const HazardLikelihood& terms, const EventSummary& data)
      : family_(family), terms_(terms), data_(data), limits_(family, data) {}

  /// From the best of the starts, which include the fit of each nested family; and from the others
  /// too if that ends at no clear maximum, or if late entry may have made plateaus.
  [[nodiscard]] ParametricMaximum maximum() const {
    std::vector<ParametricMaximum> starts{point(terms_, family_.start(data_.events))};
    if (family_.nested().empty()) starts.push_back(point(terms_, family_.start(data_.exponential)));
    for (const auto& [name, embed] : family_.nested()) {
      const Vector<> simpler = ParametricSearch(law_family(name), terms_, data_).maximum().theta;
      starts.push_back(point(terms_, embed(simpler)));
    }
    std::ranges::stable_sort(starts, std::greater<>(),
                             [](const ParametricMaximum& start) { return start.score.value; });
    ParametricMaximum best = starts.front();
    for (const ParametricMaximum& start : starts) {
      ParametricMaximum found = ascend(terms_, start, Tuning::most_steps);
      const double margin = found.converged && !best.converged ? -Tuning::converged_gain : 0.0;
      if (found.score.value >= best.score.value + margin * data_.weight) best = std::move(found);
      const bool inside = (best.theta.array() > limits_.lower.array()).all() &&
                          (best.theta.array() < limits_.upper.array()).all();
      if (best.converged && inside && !data_.enters_late) break;
    }
    return best;
  }

  /// Moves a maximum of this search's terms to that of `exact`, which they stand for.
  [[nodiscard]] ParametricMaximum refine(const HazardLikelihood& exact,
                                         const Vector<>& theta) const {
    return ascend(exact, point(exact, theta), Tuning::most_final_steps);
  }

 private:
  using Tuning = ParametricTuning;

  [[nodiscard]] Score score(const HazardLikelihood& terms, const Vector<>& theta) const {
    return terms(family_.hazards(theta, terms.times()));
  }

  [[nodiscard]] ParametricMaximum point(const HazardLikelihood& terms,
                                        const Vector<>& theta) const {
    const Vector<> within = limits_.clamp(theta);
    return {within, score(terms, within)};
  }

  /// Minus the Hessian, by central differences of the gradient.
  [[nodiscard]] Matrix<> information(const Vector<>& theta) const {
    Matrix<> columns(theta.size(), theta.size());
    for (Index j = 0; j < theta.size(); ++j) {
      const double step = Tuning::hessian_step * std::max(1.0, std::abs(theta[j]) / 100);
      const Vector<> shift = step * Vector<>::Unit(theta.size(), j);
      columns.col(j) =
          (score(terms_, theta - shift).gradient - score(terms_, theta + shift).gradient) /
          (2 * step);
    }
    return (columns + columns.transpose()) / 2;
  }

  [[nodiscard]] Array<bool> held_by_limits(const ParametricMaximum& at) const {
    const Array<> theta = at.theta, gradient = at.score.gradient;
    return (theta <= limits_.lower.array() && gradient < 0) ||
           (theta >= limits_.upper.array() && gradient > 0);
  }

  /// The share of a step, up to all, that just reaches the nearest limit ahead.
  [[nodiscard]] double share_within_limits(const Vector<>& theta, const Vector<>& step) const {
    double share = 1.0;
    for (Index j = 0; j < theta.size(); ++j) {
      const double room = (step[j] > 0 ? limits_.upper : limits_.lower)[j] - theta[j];
      if (room != 0 && step[j] != 0) share = std::min(share, (1 + 1e-9) * room / step[j]);
    }
    return share;
  }

  /// Halves the step until it gains. A straight step leaves a curved ridge, so each one that fails
  /// is first corrected.
  [[nodiscard]] ParametricMaximum search_along(const HazardLikelihood& terms,
                                               const ParametricMaximum& at, const Vector<>& step,
                                               const InverseInformation& inverse) const {
    const double share = share_within_limits(at.theta, step);
    for (int halvings = 0; halvings <= (at.converged ? 1 : Tuning::most_halvings); ++halvings) {
      ParametricMaximum next = point(terms, at.theta + std::ldexp(share, -halvings) * step);
      for (int corrections = 0; corrections < Tuning::most_corrections; ++corrections) {
        if (next.score.value > at.score.value || next.score.value == -infinity) break;
        next = point(terms, next.theta + inverse.step_to_crest(next.score.gradient));
      }
      if (next.score.value > at.score.value) return next;
    }
    return at;
  }

  [[nodiscard]] ParametricMaximum ascend(const HazardLikelihood& terms, ParametricMaximum at,
                                         int most_steps) const {
    for (int steps = 0; at.score.value > -infinity; ++steps) {
      const InverseInformation inverse(information(at.theta), held_by_limits(at));
      const Vector<> step = inverse.newton_step(at.score.gradient);
      const double gain = at.score.gradient.dot(step) / (2 * data_.weight);
      at.converged = gain <= Tuning::converged_gain;
      if (!(gain > Tuning::final_gain) || steps == most_steps) break;
      ParametricMaximum next = search_along(terms, at, step, inverse);
      if (!(next.score.value > at.score.value)) break;
      at = std::move(next);
    }
    return at;
  }

  const LawFamily& family_;
  const HazardLikelihood& terms_;
  const EventSummary& data_;
  ParameterLimits limits_;
};

/// Searches on condensed terms, and takes the last steps on all of them. If the two disagree, the
/// search is repeated on finer terms, and at last on all.
[[nodiscard]] inline ParametricMaximum maximise_in_family(const LawFamily& family,
                                                          const Likelihood& likelihood,
                                                          const EventSummary& data) {
  using Tuning = ParametricTuning;
  const HazardLikelihood exact(likelihood);
  const double width = Tuning::condensing_width * std::min(data.events.sd, 1.0);
  for (const double narrowing : Tuning::narrowings) {
    if (exact.times().size() < Tuning::least_condensed) break;
    const HazardLikelihood few(condensed(likelihood, width / narrowing));
    if (2 * few.times().size() > exact.times().size()) break;
    const ParametricSearch search(family, few, data);
    const ParametricMaximum rough = search.maximum();
    ParametricMaximum best = search.refine(exact, rough.theta);
    const double error = std::abs(best.score.value - rough.score.value) / data.weight;
    // On a flat ridge, a search that failed on terms this good would only fail again.
    if (error < (best.converged ? Tuning::condensing_error : Tuning::converged_gain)) return best;
  }
  ParametricMaximum best = ParametricSearch(family, exact, data).maximum();
  require<NoEstimate>(best.score.value > -infinity, "no ", family.title(),
                      " law was found that gives these times a likelihood above 0");
  return best;
}

}  // namespace sojourn::detail
