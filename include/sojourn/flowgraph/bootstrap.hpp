#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/hazards/detail/refit.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/detail/percentile.hpp>

namespace sojourn {

struct BootstrapOptions {
  Index replicates = 1000;
  double confidence = 0.95;
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// Pointwise percentile limits for each value of a statistic.
struct BootstrapLimits {
  std::vector<double> lower{};
  std::vector<double> upper{};
  Index replicates = 0;
  Index failed = 0;  ///< They did not converge or could not be evaluated, and are in no limit.
};

/// Any numbers that follow from a fit's model: its graph, passages and effects. Called from several
/// threads.
using FitStatistic = std::function<std::vector<double>(const FlowgraphFit&)>;

namespace detail {

/// Fits a cohort's model again, when subject i counts `copies[i]` times.
class Refitter {
 public:
  /// Both must outlive this.
  Refitter(const Histories& histories, const FlowgraphFit& fit)
      : fit_(&fit), options_(fit.options.hazard_options()) {
    if (fit.hazards)
      hazards_.emplace(histories, options_, *fit.hazards);
    else
      mixtures_ = fit_mixtures(histories, fit.options, mixture_rules(histories, fit.options));
  }

  /// Nothing if it does not converge.
  [[nodiscard]] std::optional<FlowgraphFit> operator()(std::span<const double> copies) const {
    std::optional<HazardModel> model = hazards_ ? (*hazards_)(copies) : std::nullopt;
    if (hazards_ && !model) return {};
    std::vector<Branch<>> branches;
    for (const StateMixtures& state : mixtures_) {
      const auto own = state.refit(copies);
      if (!own) return {};
      branches.append_range(*own);
    }
    return FlowgraphFit{.graph = model ? graph_of(*model, {})
                                       : Flowgraph<>(std::move(branches), fit_->graph.states()),
                        .subjects = fit_->subjects,
                        .effects = model ? hazard_ratios(*model) : std::vector<Effect>(),
                        .options = fit_->options,
                        .hazards = std::move(model)};
  }

 private:
  const FlowgraphFit* fit_;
  HazardOptions options_;
  std::optional<HazardRefitter> hazards_;
  std::vector<StateMixtures> mixtures_;
};

}  // namespace detail

/// Resamples the subjects of the cohort that `fit` was made from, and climbs from `fit` to each
/// replicate's maximum. Terms, their priors and Erlang shapes stay as they were chosen.
[[nodiscard]] inline BootstrapLimits bootstrap(const Histories& histories, const FlowgraphFit& fit,
                                               const FitStatistic& statistic,
                                               const BootstrapOptions& options = {}) {
  constexpr Index most_values = 100'000'000;
  const std::size_t size = statistic(fit).size();
  require(fit.subjects == histories.subjects(), "bootstrap: the fit was made from another cohort");
  require(options.replicates >= 2, "a bootstrap needs at least 2 replicates, not ",
          options.replicates);
  const double tail = detail::tail_beyond(options.confidence);
  require<LimitError>(options.replicates <= most_values / (to_index(size) + 100),
                      options.replicates, " replicates of ", size,
                      " values are too many; the most is ", most_values / (to_index(size) + 100));

  const detail::Refitter refit(histories, fit);
  std::vector<std::vector<double>> results(to_size(options.replicates));
  const auto replicate = [&](Index r) {
    Random random(options.seed, static_cast<std::uint64_t>(r));
    std::vector<double> copies(to_size(histories.subjects()));
    for (Index draw = 0; draw < histories.subjects(); ++draw)
      ++copies[to_size(random.below(histories.subjects()))];
    try {
      if (const auto resampled = refit(copies)) results[to_size(r)] = statistic(*resampled);
    } catch (const InputError&) {
      results[to_size(r)].clear();  // the question has no answer in this replicate
    }
  };
  parallel_for(options.replicates, replicate, {options.threads, options.progress});

  std::erase_if(results, [&](const std::vector<double>& values) { return values.size() != size; });
  BootstrapLimits limits{.replicates = options.replicates,
                         .failed = options.replicates - std::ssize(results)};
  std::vector<double> values(results.size());
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t r = 0; r < results.size(); ++r) values[r] = results[r][k];
    limits.lower.push_back(detail::percentile(values, tail));
    limits.upper.push_back(detail::percentile(values, 1 - tail));
  }
  return limits;
}

}  // namespace sojourn
