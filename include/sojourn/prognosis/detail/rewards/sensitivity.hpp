#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/prognosis/detail/reported_values.hpp>
#include <sojourn/prognosis/detail/rewards/ledger.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/detail/percentile.hpp>

// How a strategy's value changes with the fit's parameters and the uncertain values.
namespace sojourn::detail {

[[nodiscard]] inline DrawSummary summarise_draws(const Vector<>& draws, double confidence) {
  if (draws.size() == 0) return {};
  std::vector<double> values(draws.begin(), draws.end());
  const double mean = draws.mean(), tail = tail_beyond(confidence);
  return {.mean = mean,
          .sd = std::sqrt((draws.array() - mean).square().sum() /
                          static_cast<double>(draws.size() - 1)),
          .lower = percentile(values, tail),
          .upper = percentile(values, 1 - tail)};
}

/// One strategy in any scenario: the accurate base case, plus the change in a rough solution.
class StrategyResponse {
 public:
  StrategyResponse(RewardLedger ledger, const InputValues& base, const ParallelOptions& parallel)
      : ledger_(std::move(ledger)) {
    UseQuestion question = ledger_.question(base, false);
    question.parallel = parallel;
    if (question.windows.empty()) return;
    accurate_ = ledger_.model().solver(question)(question.base);
    if (!ledger_.varies()) return;
    solver_ = ledger_.model().solver(ledger_.question(base, true));
    rough_ = solver_(question.base);
  }

  [[nodiscard]] const RewardLedger& ledger() const { return ledger_; }
  [[nodiscard]] const std::vector<DiscountedUse>& uses() const { return accurate_; }

  [[nodiscard]] Vector<> totals(const InputValues& inputs, const Vector<>& draw) const {
    if (!solver_) return ledger_.totals(accurate_, inputs);
    std::vector<DiscountedUse> uses = solver_(ledger_.scenario(inputs, draw));
    for (std::size_t w = 0; w < uses.size(); ++w)
      for (const auto part : {&DiscountedUse::time, &DiscountedUse::deaths, &DiscountedUse::moves})
        for (Index i = 0; double& amount : uses[w].*part) {
          const double shift = (accurate_[w].*part)[i] - (rough_[w].*part)[i];
          if (std::isfinite(shift)) amount = std::max(amount + shift, 0.0);
          ++i;
        }
    return ledger_.totals(uses, inputs);
  }

  /// A row for each reward, whose squared norm is its variance by the delta method.
  [[nodiscard]] Matrix<> gradients(const InputValues& base, const ParallelOptions& parallel) const {
    const DeltaDraws draws{ledger_.model().directions};
    const Vector<> centre = ledger_.totals(accurate_, base);
    Matrix<> slopes(centre.size(), draws.size());
    const auto column = [&](Index k) {
      slopes.col(k) = (totals(base, draws[k]) - centre) / DeltaDraws::step;
    };
    parallel_for(draws.size(), column, parallel);
    return slopes;
  }

 private:
  RewardLedger ledger_;
  UseSolver solver_;
  std::vector<DiscountedUse> accurate_, rough_;
};

/// The first of the strategies that rest on the same fit as strategy k.
[[nodiscard]] inline std::size_t first_of_fit(const std::vector<StrategyResponse>& responses,
                                              std::size_t k) {
  const RewardModel& model = responses[k].ledger().model();
  const auto shares = [&](const StrategyResponse& other) {
    return other.ledger().model().directions == model.directions &&
           other.ledger().model().signature == model.signature;
  };
  return std::min(k, to_size(std::ranges::find_if(responses, shares) - responses.begin()));
}

/// On the log scale if no part of the value is negative.
inline void set_reward_limits(RewardValue& reward, double error, double confidence) {
  const double margin = normal_margin(confidence) * error;
  const bool is_positive =
      !reward.parts.empty() && reward.value > 0 &&
      std::ranges::all_of(reward.parts, [](const RewardPart& part) { return part.value >= 0; });
  reward.lower =
      is_positive ? reward.value * std::exp(-margin / reward.value) : reward.value - margin;
  reward.upper =
      is_positive ? reward.value * std::exp(margin / reward.value) : reward.value + margin;
}

inline void add_delta_limits(const std::vector<StrategyResponse>& responses,
                             const std::vector<Matrix<>>& gradients, Valuation& valuation) {
  for (std::size_t k = 0; k < responses.size(); ++k) {
    StrategyValue& strategy = valuation.strategies[k];
    const Matrix<>&own = gradients[k], &first = gradients[0];
    const bool shares = first_of_fit(responses, k) == 0;
    for (Index r = 0; r < own.rows(); ++r) {
      if (own.cols() > 0)
        set_reward_limits(strategy.rewards[to_size(r)], own.row(r).norm(), valuation.confidence);
      if (k == 0 || own.cols() + first.cols() == 0) continue;
      const double error = shares ? (own.row(r) - first.row(r)).norm()
                                  : std::hypot(own.row(r).norm(), first.row(r).norm());
      set_reward_limits(strategy.differences[to_size(r)], error, valuation.confidence);
    }
  }
}

/// Draw d takes the stream (seed, d): first each of the `inputs`, and then each fit's parameters.
inline void add_reward_draws(const std::vector<StrategyResponse>& responses,
                             const std::vector<Uncertain>& inputs, std::uint64_t seed,
                             const ParallelOptions& parallel, Valuation& valuation) {
  valuation.inputs.resize(valuation.draws, std::ssize(valuation.input_names));
  for (StrategyValue& strategy : valuation.strategies)
    for (RewardValue& reward : strategy.rewards) reward.draws.resize(valuation.draws);
  const auto draw = [&](Index d) {
    Random random(seed, static_cast<std::uint64_t>(d));
    InputValues values;
    for (Index column = 0; const Uncertain& input : inputs) {
      values.push_back(input.draw(random));
      if (!input.is_fixed()) valuation.inputs(d, column++) = values.back();
    }
    std::vector<Vector<>> normals(responses.size());
    for (std::size_t k = 0; k < responses.size(); ++k) {
      const std::size_t first = first_of_fit(responses, k);
      if (first == k) normals[k].resize(responses[k].ledger().model().directions);
      for (double& z : normals[k]) z = random.normal();
      const Vector<> totals = responses[k].totals(values, normals[first]);
      for (Index r = 0; RewardValue& reward : valuation.strategies[k].rewards)
        reward.draws[d] = totals[r++];
    }
  };
  const auto located = [&](Index d) {
    try {
      draw(d);
    } catch (const InputError& error) {
      refuse("in draw ", d + 1, " of the uncertain values: ", error.what());
    }
  };
  parallel_for(valuation.draws, located, parallel);

  for (StrategyValue& strategy : valuation.strategies) {
    for (std::size_t r = 0; r < strategy.differences.size(); ++r)
      strategy.differences[r].draws =
          strategy.rewards[r].draws - valuation.strategies[0].rewards[r].draws;
    for (auto* values : {&strategy.rewards, &strategy.differences})
      for (RewardValue& value : *values)
        value.summary = summarise_draws(value.draws, valuation.confidence);
  }
}

}  // namespace sojourn::detail
