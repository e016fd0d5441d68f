#pragma once
#include <memory>
#include <span>
#include <utility>
#include <variant>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/hazards/detail/family_likelihood.hpp>
#include <sojourn/hazards/detail/move_data.hpp>
#include <sojourn/hazards/detail/prior.hpp>
#include <sojourn/hazards/detail/smooth_likelihood.hpp>

namespace sojourn::detail {

/// The likelihood of one move, in any family. Copies share the data.
class MoveLikelihood {
 public:
  /// A smooth hazard may be given the `cells` of an earlier likelihood with the same splines.
  MoveLikelihood(const MoveHazard& move, const MoveData& data,
                 const std::shared_ptr<const TimeCells>& cells = nullptr)
      : data_(data), kind_(make(move, data, cells)) {}

  [[nodiscard]] const MoveData& data() const { return data_; }

  [[nodiscard]] Quadratic operator()(const Vector<>& theta) const {
    return std::visit([&](const auto& likelihood) { return likelihood(theta); }, kind_);
  }

  [[nodiscard]] Matrix<> scores(const Vector<>& theta, Index first, Index count) const {
    return std::visit([&](const auto& l) { return l.scores(theta, first, count); }, kind_);
  }

  /// Only of a smooth hazard.
  [[nodiscard]] SmoothLikelihood::Residuals residuals(const Vector<>& theta) const {
    return std::get<SmoothLikelihood>(kind_).residuals(theta);
  }

  [[nodiscard]] double gain_at_exact_times(const MoveHazard& move) const {
    return std::visit([&](const auto& l) { return l.gain_at_exact_times(move, data_); }, kind_);
  }

  /// The same when subject i counts `copies[i]` times.
  [[nodiscard]] MoveLikelihood resampled(std::span<const double> copies) const {
    const Array<> counts =
        data_.column([&](const Episode& e) { return copies[to_size(e.subject)]; });
    MoveLikelihood resample = *this;
    std::visit([&](auto& l) { l.set_weights(l.weights() * counts); }, resample.kind_);
    return resample;
  }

  /// Climbs from the move's coefficients to the mode under its priors, and leaves them there.
  NewtonMaximum maximise(MoveHazard& move, double tolerance = usual_tolerance) const {
    return maximise_from((*this)(move.coefficients), move, tolerance);
  }

  /// The same, when the likelihood `at` those coefficients is known.
  NewtonMaximum maximise_from(Quadratic at, MoveHazard& move,
                              double tolerance = usual_tolerance) const {
    const Vector<> precisions = prior_precisions(move);
    NewtonMaximum mode = newton_maximum(
        [&](const Vector<>& theta) { return with_prior((*this)(theta), theta, precisions); },
        move.coefficients, with_prior(std::move(at), move.coefficients, precisions),
        {.tolerance = tolerance, .max_steps = 200});
    move.coefficients = mode.x;
    return mode;
  }

  /// A thousandth of a standard error.
  static constexpr double usual_tolerance = 5e-7;

 private:
  using Kind = std::variant<SmoothLikelihood, FamilyLikelihood>;

  [[nodiscard]] static Kind make(const MoveHazard& move, const MoveData& data,
                                 const std::shared_ptr<const TimeCells>& cells) {
    if (move.family != nullptr) return FamilyLikelihood(move, data);
    return SmoothLikelihood(move, data,
                            cells ? cells : std::make_shared<const TimeCells>(move, data));
  }

  MoveData data_;
  Kind kind_;
};

}  // namespace sojourn::detail
