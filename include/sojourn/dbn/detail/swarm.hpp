#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/weights.hpp>
#include <sojourn/dbn/sampling.hpp>

namespace sojourn::dbn::detail {

/// Likelihood weighting, one slice at a time, with systematic resampling whenever the effective
/// size falls below half. Each block of particles has its own stream in each slice.
class Swarm {
 public:
  Swarm(const Network& network, const Evidence& evidence, Index particles, std::uint64_t seed,
        int threads)
      : network_(network),
        nodes_(network.nodes()),
        evidence_(evidence),
        seed_(seed),
        threads_(threads),
        size_(to_size(particles)),
        before_(size_ * nodes_.size()),
        now_(before_),
        ancestors_(size_),
        weights_(size_, Wide(1 / static_cast<double>(size_))),
        shares_(Array<>::Constant(particles, 1 / static_cast<double>(size_))) {}

  void next() {
    findings_.load(evidence_, ++t_);
    const std::size_t blocks = (size_ + block - 1) / block;
    const std::uint64_t stream = to_size(t_) * (blocks + 1);
    const bool resampled = choose_ancestors(Random(seed_, stream + blocks).uniform());
    if (!resampled) before_.swap(now_);
    const auto for_each_block = [&](const auto& work) {
      parallel_for(
          to_index(blocks),
          [&](Index b) { work(to_size(b) * block, std::min(size_, to_size(b + 1) * block)); },
          {.threads = now_.size() < 50'000 ? 1 : threads_});
    };
    if (resampled)
      for_each_block([&](std::size_t begin, std::size_t end) {
        for (std::size_t at = 0; at < now_.size(); at += size_)
          for (std::size_t i = begin; i < end; ++i) before_[at + i] = now_[at + ancestors_[i]];
      });
    for_each_block([&](std::size_t begin, std::size_t end) {
      Random random(seed_, stream + begin / block);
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

  /// This slice's estimates, with the particles weighted by `shares`.
  [[nodiscard]] Vector<> marginals(const Array<>& shares) const {
    Vector<> found(nodes_.total_states());
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      // Four sums for each state, so that no addition waits for the one before it.
      const Index count = to_index(nodes_.state_count(node));
      Eigen::Matrix4Xd sums = Eigen::Matrix4Xd::Zero(4, count);
      const std::uint32_t* const states = &now_[node * size_];
      for (std::size_t i = 0; i < size_; ++i)
        sums(to_index(i % 4), states[i]) += shares[to_index(i)];
      auto own = found.segment(to_index(nodes_.offset(node)), count);
      own = sums.colwise().sum().transpose();
      own /= own.sum();
    }
    return found;
  }

  [[nodiscard]] const Array<>& shares() const { return shares_; }
  [[nodiscard]] const std::vector<std::uint32_t>& ancestors() const { return ancestors_; }
  [[nodiscard]] double log_evidence() const { return log_evidence_ + evidence_.log_scale(); }

 private:
  static constexpr std::size_t block = 1024;

  bool choose_ancestors(double u) {
    const auto size = static_cast<double>(size_);
    if (size * shares_.square().sum() < 2) {
      std::ranges::iota(ancestors_, 0U);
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
    std::ranges::fill(weights_, Wide(1 / size));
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
    const double* const probabilities = &table.probabilities[table.start(t_)];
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
  std::uint64_t seed_;
  int threads_;
  std::size_t size_;
  std::vector<std::uint32_t> before_, now_;  // the particles' states of one node after another
  std::vector<std::uint32_t> ancestors_;
  std::vector<Wide> weights_;
  Array<> shares_;
  Weights findings_{nodes_};
  Index t_ = -1;
  double log_evidence_ = 0;
};

}  // namespace sojourn::dbn::detail
