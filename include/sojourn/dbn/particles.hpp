#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/weights.hpp>
#include <sojourn/dbn/marginals.hpp>
#include <sojourn/dbn/sampling.hpp>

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

/// Likelihood weighting, one slice at a time, with systematic resampling whenever the effective
/// size falls below half. Each block of particles has its own stream in each slice.
class Swarm {
 public:
  Swarm(const Network& network, const Evidence& evidence, const ParticleOptions& options)
      : network_(network),
        nodes_(network.nodes()),
        evidence_(evidence),
        options_(options),
        size_(to_size(options.particles)),
        before_(size_ * nodes_.size()),
        now_(before_),
        ancestors_(size_),
        weights_(size_, Wide(1 / static_cast<double>(size_))),
        shares_(Array<>::Constant(options.particles, 1 / static_cast<double>(size_))) {}

  void next() {
    findings_.load(evidence_, ++t_);
    const std::size_t blocks = (size_ + block - 1) / block;
    const std::uint64_t stream = to_size(t_) * (blocks + 1);
    const bool resampled = choose_ancestors(Random(options_.seed, stream + blocks).uniform());
    if (!resampled) before_.swap(now_);
    const auto for_each_block = [&](const auto& work) {
      parallel_for(
          to_index(blocks),
          [&](Index b) { work(to_size(b) * block, std::min(size_, to_size(b + 1) * block)); },
          {.threads = now_.size() < 50'000 ? 1 : options_.threads});
    };
    if (resampled)
      for_each_block([&](std::size_t begin, std::size_t end) {
        for (std::size_t at = 0; at < now_.size(); at += size_)
          for (std::size_t i = begin; i < end; ++i) before_[at + i] = now_[at + ancestors_[i]];
      });
    for_each_block([&](std::size_t begin, std::size_t end) {
      Random random(options_.seed, stream + begin / block);
      for (const std::size_t node : network_.order(findings_.slice()))
        draw(node, begin, end, random);
    });
    if (!findings_.any()) return;
    const Wide total = normalise(weights_.data(), size_);
    require(!is_zero(total), "none of ", size_, " particles fits the evidence at slice ", t_,
            ": it is impossible, or so rare that more particles are needed");
    log_evidence_ += log_of(total);
    for (std::size_t i = 0; i < size_; ++i) shares_[to_index(i)] = to_double(weights_[i]);
  }

  /// Writes this slice's estimates, with the particles weighted by `shares`.
  void tally(const Array<>& shares, SampledMarginals& result) const {
    if (t_ > result.steps()) return;
    result.effective_size[t_] = 1 / shares.square().sum();
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      // Four sums for each state, so that no addition waits for the one before it.
      const std::size_t count = nodes_.state_count(node);
      std::vector<double> sums(4 * count);
      const std::uint32_t* const states = &now_[node * size_];
      for (std::size_t i = 0; i < size_; ++i)
        sums[4 * std::size_t{states[i]} + i % 4] += shares[to_index(i)];
      double* const own = &result.table(to_index(nodes_.offset(node)), t_);
      for (std::size_t k = 0; k < count; ++k) own[k] = sum_of(&sums[4 * k], 4);
      const double total = sum_of(own, count);
      for (std::size_t k = 0; k < count; ++k) own[k] /= total;
    }
  }

  [[nodiscard]] const Array<>& shares() const { return shares_; }
  [[nodiscard]] const std::vector<std::uint32_t>& ancestors() const { return ancestors_; }
  [[nodiscard]] double log_evidence() const { return log_evidence_ + evidence_.log_scale(); }

 private:
  static constexpr std::size_t block = 1024;

  bool choose_ancestors(double u) {
    const auto size = static_cast<double>(size_);
    if (size * shares_.square().sum() < 2) {
      std::iota(ancestors_.begin(), ancestors_.end(), 0U);
      return false;
    }
    Index source = 0, last = shares_.size() - 1;
    while (shares_[last] == 0) --last;
    double reached = shares_[0];
    for (std::size_t i = 0; i < size_; ++i) {
      while (reached * size <= static_cast<double>(i) + u && source < last)
        reached += shares_[++source];
      ancestors_[i] = static_cast<std::uint32_t>(source);
    }
    shares_.setConstant(1 / size);
    std::fill(weights_.begin(), weights_.end(), Wide(1 / size));
    return true;
  }

  /// Draws a node in proportion to its row times its evidence, whose sum goes into the weight.
  void draw(std::size_t node, std::size_t begin, std::size_t end, Random& random) {
    const Table& table = network_.table(findings_.slice(), node);
    std::array<std::uint32_t, block> rows{};
    for (const Parent& parent : table.parents) {
      const std::uint32_t* const states = &(parent.previous ? before_ : now_)[parent.node * size_];
      const auto count = static_cast<std::uint32_t>(nodes_.state_count(parent.node));
      for (std::size_t i = begin; i < end; ++i)
        rows[i - begin] = rows[i - begin] * count + states[i];
    }
    const auto likelihood = findings_.of(node);
    const std::size_t width = likelihood.size();
    const double* const probabilities = table.probabilities.data();
    std::uint32_t* const states = &now_[node * size_];
    const auto for_each_row = [&](const auto& visit) {
      for (std::size_t i = begin; i < end; ++i) visit(i, probabilities + rows[i - begin] * width);
    };
    const auto draw_unseen = [&](auto count) {
      Random local = random;  // stays in registers
      for_each_row([&](std::size_t i, const double* row) {
        states[i] = pick(count, [&](std::size_t k) { return row[k]; }, local.uniform());
      });
      random = local;
    };
    if (const auto seen = evidence_.state(t_, node))
      for_each_row([&](std::size_t i, const double* row) {
        states[i] = static_cast<std::uint32_t>(*seen);
        weights_[i] = weights_[i] * Wide(row[*seen] * likelihood[*seen]);
      });
    else if (findings_.touched(node))
      for_each_row([&](std::size_t i, const double* row) {
        const double sum = std::inner_product(row, row + width, likelihood.begin(), 0.0);
        states[i] = pick(
            width, [&](std::size_t k) { return row[k] * likelihood[k]; }, sum * random.uniform());
        weights_[i] = weights_[i] * Wide(sum);
      });
    else if (width == 2)
      draw_unseen(std::integral_constant<std::size_t, 2>());
    else
      draw_unseen(width);
  }

  const Network& network_;
  const Nodes& nodes_;
  const Evidence& evidence_;
  const ParticleOptions& options_;
  std::size_t size_;
  std::vector<std::uint32_t> before_, now_;  // the particles' states of one node after another
  std::vector<std::uint32_t> ancestors_;
  std::vector<Wide> weights_;
  Array<> shares_;
  Weights findings_{nodes_};
  Index t_ = -1;
  double log_evidence_ = 0;
};

/// `shares_at(t, swarm)` gives the weights for slice t; progress runs from `done` to 1.
template <class SharesAt>
[[nodiscard]] SampledMarginals run_swarm(const Network& network, const Evidence& evidence,
                                         const ParticleOptions& options, double done,
                                         const SharesAt& shares_at) {
  SampledMarginals result{blank_marginals(network, evidence, options.steps)};
  result.effective_size.resize(result.steps() + 1);
  const Index last = std::max(result.steps(), evidence.last_slice());
  Swarm swarm(network, evidence, options);
  for (Index t = 0; t <= last; ++t) {
    swarm.next();
    swarm.tally(shares_at(t, swarm), result);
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
    detail::Swarm swarm(network, evidence, options);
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
