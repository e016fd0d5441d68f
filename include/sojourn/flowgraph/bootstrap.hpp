#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/detail/fitting/state_refit.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/stats/confidence.hpp>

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

/// Any numbers that follow from a fit's `graph`, or from `graph_for`. Called from several threads.
using FitStatistic = std::function<std::vector<double>(const FlowgraphFit&)>;

namespace detail {

/// Order statistic (n + 1) share, or `undefined` if over a tenth of the values are.
[[nodiscard]] inline double percentile(std::vector<double>& values, double share) {
  const std::size_t given = values.size();
  const auto end =
      std::partition(values.begin(), values.end(), [](double x) { return !std::isnan(x); });
  const auto count = static_cast<double>(end - values.begin());
  if (count == 0 || count < 0.9 * static_cast<double>(given)) return undefined;
  const double rank =
      share < 0.5 ? std::floor((count + 1) * share + 1e-9) : std::ceil((count + 1) * share - 1e-9);
  const auto chosen = values.begin() + static_cast<Index>(std::clamp(rank, 1.0, count)) - 1;
  std::nth_element(values.begin(), chosen, end);
  return *chosen;
}

}  // namespace detail

/// Resamples the subjects of the cohort that `fit` was made from, and climbs from `fit` to each
/// replicate's maximum. The shapes stay as they were chosen.
template <class = WhenCalled>
[[nodiscard]] BootstrapLimits bootstrap(const Histories& histories, const FlowgraphFit& fit,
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

  const detail::FitInputs inputs{histories, fit.options, fit.regressors};
  std::vector<detail::StateRefitter> refitters;
  refitters.reserve(fit.models.size());
  for (const detail::StateModel& model : fit.models) refitters.emplace_back(inputs, model);
  const Vector<> typical = detail::typical_patient(fit.regressors);

  std::vector<std::vector<double>> results(to_size(options.replicates));
  const auto replicate = [&](Index r) {
    Random random(options.seed, static_cast<std::uint64_t>(r));
    std::vector<double> copies(to_size(histories.subjects()));
    for (Index draw = 0; draw < histories.subjects(); ++draw)
      ++copies[to_size(random.below(histories.subjects()))];
    try {
      std::vector<detail::StateModel> models;
      for (const detail::StateRefitter& refit : refitters) {
        models.push_back(refit(copies));
        if (!models.back().fit.converged) return;
      }
      results[to_size(r)] =
          statistic({.graph = detail::assemble(models, typical, histories.states()),
                     .subjects = fit.subjects,
                     .options = fit.options,
                     .regressors = fit.regressors,
                     .models = std::move(models)});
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
