#pragma once
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/hazards/detail/cohort.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// Fits a model again and again, to resamples of its subjects. Its terms and their priors are held.
class HazardRefitter {
 public:
  /// All three must outlive this.
  HazardRefitter(const Histories& histories, const HazardOptions& options, const HazardModel& model)
      : model_(&model), cohort_(histories, options) {
    const Index states = model.states.size();
    for (const Clock clock : {Clock::reset, Clock::forward})
      for (Index state = 0; state < states; ++state)
        exposures_.push_back(cohort_.exposure(state, clock));
    const auto prepare = [&](const MoveHazard& move) -> MoveFit {
      const Index first = move.clock == Clock::reset ? 0 : states;
      const MoveData data{&exposures_[to_size(first + move.from)], &cohort_.coded().rows, move.to};
      return {.move = move, .likelihood = MoveLikelihood(move, data)};
    };
    for (const MoveHazard& move : model.moves) moves_.push_back(prepare(move));
    for (const MoveHazard& move : model.semi_markov) semi_markov_.push_back(prepare(move));
  }

  /// The model when subject i counts `copies[i]` times, or nothing if a fit does not converge.
  [[nodiscard]] std::optional<HazardModel> operator()(std::span<const double> copies) const {
    HazardModel model = *model_;
    if (!refit(moves_, copies, model.moves) || !refit(semi_markov_, copies, model.semi_markov))
      return {};
    return model;
  }

 private:
  bool refit(std::vector<MoveFit> fits, std::span<const double> copies,
             std::vector<MoveHazard>& moves) const {
    constexpr double tolerance = 1e-4;  // a seventieth of a standard error
    for (MoveFit& fit : fits) {
      fit.likelihood = fit.likelihood->resampled(copies);
      fit.mode = fit.likelihood->maximise(fit.move, tolerance);
    }
    if (const SharedEffects shared = cohort_.shared_effects(fits); !shared.empty())
      JointFit(fits, shared).maximise();
    for (std::size_t m = 0; m < fits.size(); ++m) {
      if (!fits[m].mode.converged) return false;
      moves[m].coefficients = std::move(fits[m].move.coefficients);
    }
    return true;
  }

  const HazardModel* model_;
  HazardCohort cohort_;
  std::vector<Exposure> exposures_;  ///< Of each state on one clock, and then on the other.
  std::vector<MoveFit> moves_, semi_markov_;
};

}  // namespace sojourn::detail
