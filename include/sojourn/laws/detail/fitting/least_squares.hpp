#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/nnls.hpp>
#include <sojourn/core/optimise.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/mixture_optimiser.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn::detail {

/// The squared distance from an Erlang mixture's survival to points of a step curve. Its variables
/// are the square roots of the weights, before they are divided by their sum, and the log means.
class CurveDistance {
 public:
  /// Uses at most about `most` points, each the mean of a run of neighbours.
  CurveDistance(const std::vector<double>& times, const std::vector<double>& survival,
                const std::vector<int>& shapes, std::size_t most)
      : parts_(shapes.size()) {
    for (std::size_t c = 0; c < shapes.size(); ++c)
      parts_[c].law = {Family::erlang_mixture, static_cast<double>(shapes[c])};
    const std::size_t run = (times.size() + most - 1) / most;
    blocks_ = std::vector<Block>(packs_for((times.size() + run - 1) / run));
    for (std::size_t first = 0; first < times.size(); first += run, ++points_) {
      Block& block = blocks_[to_size(points_ / Pack::size)];
      const Index lane = points_ % Pack::size;
      const std::size_t last = std::min(first + run, times.size());
      const auto mean = [&](const std::vector<double>& x) {
        return std::accumulate(x.data() + first, x.data() + last, 0.0) /
               static_cast<double>(last - first);
      };
      block.time.x(lane) = mean(times);
      block.survival(lane) = mean(survival);
      block.weight(lane) = static_cast<double>(last - first);
    }
    for (Block& block : blocks_) block.time.log = bounded_log(block.time.x);
  }

  /// A column of the linear problem in the weights, with "they sum to 1" as its last equation.
  /// With no component given, it is the right-hand side.
  [[nodiscard]] Vector<> column(Index component = -1, double log_mean = 0.0) const {
    Vector<> cdf(points_ + 1);
    cdf(points_) = 1;
    for (Index i = 0; i < points_; i += Pack::size) {
      const Block& block = blocks_[to_size(i / Pack::size)];
      const Pack survival =
          component < 0 ? block.survival : survival_of(component, log_mean, block).value;
      for (Index lane = 0; lane < Pack::size && i + lane < points_; ++lane)
        cdf(i + lane) = 1 - survival(lane);
    }
    return cdf;
  }

  double operator()(const Vector<>& x, Vector<>& gradient) {
    const Index count = std::ssize(parts_);
    const double total = dot_entries(x.data(), x.data(), count);
    gradient.resize(x.size());
    std::fill_n(gradient.data(), x.size(), 0.0);
    double sum = 0.0;
    for (const Block& block : blocks_) {
      Pack model = 0.0;
      for (Index c = 0; c < count; ++c) {
        parts_[to_size(c)].now = survival_of(c, x(count + c), block);
        model += x(c) * x(c) / total * parts_[to_size(c)].now.value;
      }
      const Pack pull = 2 * block.weight * (model - block.survival);
      sum += (pull * (model - block.survival)).sum() / 2;
      for (Index c = 0; c < count; ++c) {
        const LogValue& part = parts_[to_size(c)].now;
        gradient(c) += 2 * x(c) / total * (pull * (part.value - model)).sum();
        gradient(count + c) += x(c) * x(c) / total * (pull * part.slope).sum();
      }
    }
    return sum;
  }

 private:
  struct Block {
    ScaledTimes time{1.0, 0.0};
    Pack survival;
    Pack weight;
  };

  struct Part {
    StandardLaw law;
    LogValue now;  ///< Its `survival_of` the present block.
  };

  /// The survival itself, and its derivative by the log mean.
  [[nodiscard]] LogValue survival_of(Index c, double log_mean, const Block& block) const {
    const LogValue log = parts_[to_size(c)].law.survival(
        {block.time.x * std::exp(-log_mean), block.time.log - log_mean});
    const Pack survival = bounded_exp(log.value);
    return {survival, survival * log.slope};
  }

  std::vector<Part> parts_;
  std::vector<Block> blocks_;
  Index points_ = 0;
};

/// The distance at which the weights, scaled to sum to 1, leave the target.
[[nodiscard]] inline double miss_of(const Matrix<>& basis, const Vector<>& weights,
                                    const Vector<>& target) {
  double squares = 0.0;
  for (Index i = 0; i < basis.rows(); ++i) {
    double miss = 0.0;
    for (Index c = 0; c < basis.cols(); ++c) miss += weights(c) * (basis(i, c) - target(i));
    squares += miss * miss;
  }
  return std::sqrt(squares) / sum_entries(weights.data(), weights.size());
}

/// Tries means on a grid, with the weights by non-negative least squares. Returns the best start
/// for each order that the means can take, since the local minima differ mostly in that.
[[nodiscard]] inline std::vector<Minimum> nnls_starts(const CurveDistance& distance, Index count,
                                                      double least_mean) {
  constexpr Index grid = 7;
  constexpr Index ordered = 4;
  const auto log_mean = [&](Index step) {
    return std::lerp(std::log(least_mean), std::log(20.0), static_cast<double>(step) / (grid - 1));
  };
  const Vector<> target = distance.column();
  Matrix<> columns(target.size(), count * grid);
  for (Index i = 0; i < count * grid; ++i)
    std::copy_n(distance.column(i / grid, log_mean(i % grid)).data(), target.size(),
                &columns(0, i));

  std::vector<Minimum> best(1U << ordered);
  Matrix<> basis(target.size(), count);
  Vector<> x(2 * count);
  Random random(1);
  const Index tries = std::lround(std::pow(grid, std::min<Index>(count, 3)));
  for (Index attempt = 0; attempt < tries; ++attempt) {
    for (Index c = 0, digits = attempt; c < count; ++c, digits /= grid) {
      const Index step = count <= 3 ? digits % grid : random.below(grid);
      std::copy_n(&columns(0, c * grid + step), target.size(), &basis(0, c));
      x(count + c) = log_mean(step);
    }
    const Vector<> weights = nnls(basis, target).x;
    const double total = sum_entries(weights.data(), count);
    for (Index c = 0; c < count; ++c) x(c) = std::sqrt(weights(c) / total + 1e-3);
    std::size_t order = 0;
    for (Index c = 0; c < std::min(count, ordered); ++c)
      order = 2 * order + (x(count + c) < x(count + (c + 1) % count) ? 1 : 0);
    if (const double miss = miss_of(basis, weights, target); miss < best[order].value)
      best[order] = {x, miss};
  }
  return best;
}

/// Rubio and others' fit: the mixture nearest to Kaplan-Meier at its event times. Times are over
/// `unit`, and the score is minus the sum of squares.
[[nodiscard]] inline MixtureFit least_squares_mixture(const KaplanMeier& curve,
                                                      const std::vector<int>& given, double unit) {
  const std::vector<int> shapes = given.empty() ? usual_shapes() : given;
  std::vector<double> times;
  std::vector<double> survival;
  for (std::size_t i = 0; i < curve.times.size(); ++i) {
    if (curve.events[i] == 0) continue;
    times.push_back(to_30_bits(curve.times[i] / unit));
    survival.push_back(curve.estimates[i].survival);
  }
  const Index count = std::ssize(shapes);
  MinimiseOptions options{.lower = Vector<>(2 * count), .upper = Vector<>(2 * count)};
  for (Index i = 0; i < 2 * count; ++i)
    options.lower(i) = -(options.upper(i) = i < count ? infinity : 30);
  // The logarithm makes the tolerance relative, and the steps of a size with the variables.
  const auto descend = [&](CurveDistance& distance, const Vector<>& start, double tolerance) {
    options.value_tolerance = tolerance;
    const auto log_distance = [&](const Vector<>& x, Vector<>& gradient) {
      const double sum = distance(x, gradient) + 1e-16;
      for (Index i = 0; i < x.size(); ++i) gradient(i) /= 100 * sum;
      return std::log(sum) / 100;
    };
    return minimise(log_distance, start, options);
  };

  const double early = std::max(times[times.size() / 20], 1e-6);
  CurveDistance thinned(times, survival, shapes, 64);
  std::vector<Minimum> minima =
      nnls_starts(CurveDistance(times, survival, shapes, 15), count, early);
  double least = infinity;
  for (Minimum& minimum : minima) {
    if (minimum.x.size() > 0) minimum = descend(thinned, minimum.x, 1e-7);
    least = std::min(least, minimum.value);
  }

  // Thinning may rank close minima wrongly, so each distinct one is finished on all the points.
  CurveDistance exact(times, survival, shapes, times.size());
  Minimum best;
  for (std::size_t i = 0; i < minima.size(); ++i) {
    bool is_new = minima[i].value <= least + 2e-3;
    for (std::size_t j = 0; j < i; ++j)
      is_new = is_new && std::abs(minima[j].value - minima[i].value) >= 1e-5;
    if (!is_new) continue;
    if (Minimum rival = descend(exact, minima[i].x, 1e-13); rival.value < best.value)
      best = std::move(rival);
  }

  Vector<> unused;
  MixtureFit fit{.score = -exact(best.x, unused), .converged = best.converged};
  for (Index c = 0; c < count; ++c)
    fit.mixture.components.push_back({.weight = best.x(c) * best.x(c),
                                      .shape = static_cast<double>(shapes[to_size(c)]),
                                      .scale = std::exp(best.x(count + c))});
  normalise(fit.mixture);
  return fit;
}

}  // namespace sojourn::detail
