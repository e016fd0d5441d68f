#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/gamma.hpp>
#include <sojourn/laws/law.hpp>

namespace sojourn {

/// A mixture of Erlang laws: with chance weights[i], the sum of shapes[i] exponential times of rate
/// rates[i]. Such mixtures come as close as one likes to any law of a positive time.
template <RealNumber Real = double>
class ErlangMixture {
 public:
  struct Component {
    Real weight;
    Gamma<Real> law;
  };

  /// Weights may be 0. They must sum to 1 within 1e-6.
  ErlangMixture(std::vector<Real> weights, std::vector<int> shapes, std::vector<Real> rates)
      : weights_(std::move(weights)), shapes_(std::move(shapes)), rates_(std::move(rates)) {
    using std::abs;
    require(shapes_.size() == weights_.size() && rates_.size() == weights_.size(),
            "an Erlang mixture needs as many weights, shapes and rates; there are ",
            weights_.size(), ", ", shapes_.size(), " and ", rates_.size());
    const Real total = std::accumulate(weights_.begin(), weights_.end(), Real(0));
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      require(weights_[i] >= 0, "an Erlang mixture's weights must be 0 or more, not ", weights_[i]);
      require(shapes_[i] >= 1, "an Erlang mixture's shapes must be 1 or more, not ", shapes_[i]);
      require<LimitError>(shapes_[i] <= most_shape, "an Erlang mixture's shapes are limited to ",
                          most_shape, ", not ", shapes_[i]);
      detail::require_positive(rates_[i], "an Erlang mixture's rates");
      if (weights_[i] > 0)
        components_.push_back({weights_[i] / total, {Real(shapes_[i]), rates_[i]}});
    }
    require(abs(total - 1) <= Real(1.001 * detail::rounded_sum),
            "an Erlang mixture's weights must sum to 1, not ", total);
  }

  static constexpr int most_shape = 100'000;

  [[nodiscard]] const std::vector<Real>& weights() const { return weights_; }
  [[nodiscard]] const std::vector<int>& shapes() const { return shapes_; }
  [[nodiscard]] const std::vector<Real>& rates() const { return rates_; }

  /// Those of positive weight, rescaled to sum to 1.
  [[nodiscard]] const std::vector<Component>& components() const { return components_; }

  /// For each component, where its chain of phases ends. Neighbours of one rate share a chain.
  [[nodiscard]] std::vector<Index> chain_ends() const {
    std::vector<Index> ends;
    for (Index start = 0; ends.size() < components_.size(); start = ends.back()) {
      const Real& rate = components_[ends.size()].law.rate();
      Index length = 0;
      std::size_t next = ends.size();
      for (; next < components_.size() && components_[next].law.rate() == rate; ++next)
        length = std::max(length, components_[next].law.phases());
      while (ends.size() < next) ends.push_back(start + length);
    }
    return ends;
  }

  [[nodiscard]] Index phases() const { return chain_ends().back(); }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::exp;
    // Survivals and densities are summed over exp(-least), where least is a cumulative hazard.
    Real cdf = 0, survival = 0, density = 0, least = std::numeric_limits<Real>::max();
    for (const auto& [weight, law] : components_) {
      const LawValues<Real> part = law.at(t);
      if (part.cumulative_hazard < least) {
        const Real rescale = exp(part.cumulative_hazard - least);
        survival *= rescale;
        density *= rescale;
        least = part.cumulative_hazard;
      }
      const Real share = weight * exp(least - part.cumulative_hazard);
      cdf += weight * part.cdf;
      survival += share;
      density += share * part.hazard;
    }
    return detail::law_values<Real>(cdf, survival, density, -least);
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    return average([centre = mean()](const Gamma<Real>& law) -> Real {
      return law.variance() + (law.mean() - centre) * (law.mean() - centre);
    });
  }
  [[nodiscard]] Real moment(int order) const {
    return average([&](const Gamma<Real>& law) { return law.moment(order); });
  }
  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    return average([&](const Gamma<Real>& law) { return law.restricted_mean(horizon); });
  }

  [[nodiscard]] Real sample(Random& random) const {
    Real left = random.uniform();
    for (const auto& [weight, law] : components_) {
      if (left < weight) return law.sample(random);
      left -= weight;
    }
    return components_.back().law.sample(random);
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    std::vector<Transform<Real>> sums(to_size(line.count), {Real(0), Real(0)});
    for (const auto& [weight, law] : components_) law.add_transforms(weight, line, sums);
    return sums;
  }

  [[nodiscard]] Peakedness<Real> peakedness() const {
    Peakedness<Real> sharpest;
    for (const auto& [weight, law] : components_)
      sharpest = sharpest.either({law.shape(), law.rate()});
    return sharpest;
  }

  /// The law of T - elapsed given T > elapsed. A Poisson number of each component's phases is done,
  /// and the rest are an Erlang law again.
  [[nodiscard]] ErlangMixture after(const Real& elapsed) const {
    using std::exp, std::log;
    std::vector<Real> weights, rates;
    std::vector<int> shapes;
    Real slowest = detail::endless<Real>();
    for (const auto& [weight, law] : components_) slowest = std::min(slowest, law.rate());
    for (const auto& [weight, law] : components_) {
      require<LimitError>(
          std::ssize(shapes) + law.phases() <= most_shape,
          "time already spent can only be taken off a mixture whose shapes sum to at most ",
          most_shape);
      const Real x = std::min<Real>(law.rate() * elapsed, std::numeric_limits<Real>::max());
      Real log_weight = log(weight) - (law.rate() - slowest) * elapsed;
      for (int done = 0; done < law.phases(); ++done, log_weight += log(x / done)) {
        weights.push_back(log_weight);
        shapes.push_back(static_cast<int>(law.phases()) - done);
        rates.push_back(law.rate());
      }
    }
    const Real largest = *std::ranges::max_element(weights);
    Real total = 0;
    for (Real& weight : weights) total += weight = exp(weight - largest);
    for (Real& weight : weights) weight /= total;
    return {std::move(weights), std::move(shapes), std::move(rates)};
  }

 private:
  template <std::invocable<Gamma<Real>> Quantity>
  [[nodiscard]] Real average(const Quantity& quantity) const {
    Real sum = 0;
    for (const auto& [weight, law] : components_) sum += weight * quantity(law);
    return sum;
  }

  std::vector<Real> weights_;
  std::vector<int> shapes_;
  std::vector<Real> rates_;
  std::vector<Component> components_;
};

/// For a whole shape.
template <RealNumber Real>
[[nodiscard]] ErlangMixture<Real> to_mixture(const Gamma<Real>& law) {
  require(law.phases() > 0, "a gamma law of shape ", law.shape(), " is not an Erlang law");
  return {{Real(1)}, {static_cast<int>(law.phases())}, {law.rate()}};
}

}  // namespace sojourn
