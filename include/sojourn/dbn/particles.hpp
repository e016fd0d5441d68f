#pragma once
#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/swarm.hpp>
#include <sojourn/dbn/marginals.hpp>

namespace sojourn::dbn {

struct ParticleOptions {
  std::optional<Index> steps{};  ///< The last slice to report; by default the last with evidence.
  Index particles = 10'000;
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// Estimates. A probability p has a standard error of at least sqrt(p (1 - p) / effective size).
struct SampledMarginals : Marginals {
  Vector<> effective_size{};  ///< In each slice, 1 / the sum of the squared weights.
};

namespace detail {

/// `shares_at(t, swarm)` gives the weights for slice t; progress runs from `done` to 1.
template <std::invocable<Index, const Swarm&> SharesAt>
[[nodiscard]] SampledMarginals run_swarm(const Network& network, const Evidence& evidence,
                                         const ParticleOptions& options, double done,
                                         const SharesAt& shares_at) {
  SampledMarginals result{blank_marginals(network, evidence, options.steps)};
  result.effective_size.resize(result.steps() + 1);
  const Index last = std::max(result.steps(), evidence.last_slice());
  Swarm swarm(network, evidence, options.particles, options.seed, options.threads);
  for (Index t = 0; t <= last; ++t) {
    swarm.next();
    if (t <= result.steps()) {
      const Array<>& shares = shares_at(t, swarm);
      result.effective_size[t] = 1 / shares.square().sum();
      result.table.col(t) = swarm.marginals(shares);
    }
    report_progress(options.progress,
                    done + (1 - done) * static_cast<double>(t + 1) / static_cast<double>(last + 1));
  }
  result.log_evidence = swarm.log_evidence();
  return result;
}

inline void check_particles(const Network& network, const ParticleOptions& options) {
  require(options.particles > 0, "the number of particles must be positive, not ",
          options.particles);
  const std::size_t most = most_entries / (network.nodes().size() + 3);
  require<LimitError>(to_size(options.particles) <= most, "this network is limited to ", most,
                      " particles");
}

}  // namespace detail

/// Estimates `filter` for a network of any size.
[[nodiscard]] inline SampledMarginals particle_filter(const Network& network,
                                                      const Evidence& evidence,
                                                      const ParticleOptions& options = {}) {
  detail::check_particles(network, options);
  return detail::run_swarm(
      network, evidence, options, 0,
      [](Index, const detail::Swarm& swarm) -> const Array<>& { return swarm.shares(); });
}

/// Estimates `smooth`. A particle gets the weight of its descendants at the last evidence, so the
/// effective size shrinks towards slice 0. The run is made twice rather than stored.
[[nodiscard]] inline SampledMarginals particle_smooth(const Network& network,
                                                      const Evidence& evidence,
                                                      const ParticleOptions& options = {}) {
  detail::check_particles(network, options);
  detail::check_evidence(network, evidence);
  const Index last = evidence.last_slice();
  if (last == 0) return particle_filter(network, evidence, options);
  require<LimitError>(to_size(last) <= most_entries / to_size(options.particles),
                      "smoothing is limited to ", most_entries, " particles times slices");
  std::vector<Array<>> shares(to_size(last) + 1, Array<>::Zero(options.particles));
  {
    detail::Swarm swarm(network, evidence, options.particles, options.seed, options.threads);
    std::vector<std::vector<std::uint32_t>> ancestors;
    for (Index t = 0; t <= last; ++t) {
      swarm.next();
      ancestors.push_back(swarm.ancestors());
      report_progress(options.progress, static_cast<double>(t) / static_cast<double>(2 * last));
    }
    shares.back() = swarm.shares();
    for (std::size_t t = to_size(last); t > 0; --t)
      for (Index i = 0; i < options.particles; ++i)
        shares[t - 1][ancestors[t][to_size(i)]] += shares[t][i];
  }
  return detail::run_swarm(network, evidence, options, 0.5,
                           [&](Index t, const detail::Swarm& swarm) -> const Array<>& {
                             return t < last ? shares[to_size(t)] : swarm.shares();
                           });
}

}  // namespace sojourn::dbn
