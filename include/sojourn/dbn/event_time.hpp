#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <sojourn/laws/discrete_law.hpp>

namespace sojourn::dbn {

/// The time to an event of a network: a `DiscreteLaw` that is a table and then a geometric tail.
class EventTime {
 public:
  using value_type = double;

  /// What follows the table.
  struct Tail {
    double mass = 0;  ///< The chance that the event is still to come.
    double rate = 1;  ///< The share of that which comes in each step.
  };

  /// Prefer `time_to_event`. `masses` are the chances of 0, 1, 2, ... steps.
  EventTime(const std::vector<double>& masses, Tail tail, double never, double step) : step_(step) {
    require(step > 0 && step < infinity, "the length of a step must be positive and finite, not ",
            step);
    require(!masses.empty(), "the time to an event needs the chance of step 0");
    Data data{.terms = std::vector<StepTerm<>>(masses.size()), .tail = tail};
    double sum = tail.mass;
    for (std::size_t k = masses.size(); k-- > 0; sum += masses[k]) data.terms[k].pending = sum;
    const double total = sum + never;
    require(std::min({std::ranges::min(masses), tail.mass, never}) >= 0 && total > 0 &&
                total < infinity,
            "the chances of an event's times must be 0 or more, and have a positive sum");
    require(tail.mass == 0 || tail.rate > 0, "the rate of the tail must be positive");
    data.reach = sum / total;
    data.never = never / total;
    data.tail.mass /= total;
    double before = 0;
    for (std::size_t k = 0; k < masses.size(); ++k) {
      before += masses[k];
      data.terms[k] = {masses[k] / total, std::min(before / total, data.reach),
                       data.terms[k].pending / total};
    }
    data_ = std::make_shared<const Data>(std::move(data));
  }

  [[nodiscard]] double step() const { return step_; }
  [[nodiscard]] double reach() const { return data_->reach; }
  [[nodiscard]] double never() const { return data_->never; }

  /// The tail's steps have the mean 1 / rate and the variance (1 - rate) / rate^2.
  [[nodiscard]] StepMoments<> moments() const {
    const auto& terms = data_->terms;
    const Tail tail = data_->tail;
    const double tail_mean = static_cast<double>(terms.size() - 1) + 1 / tail.rate;
    const auto expectation = [&](const auto& f) {
      double sum = tail.mass * f(tail_mean);
      for (std::size_t k = 0; k < terms.size(); ++k)
        sum += terms[k].mass * f(static_cast<double>(k));
      return sum / reach();
    };
    const double mean = expectation([](double k) { return k; });
    const double between = expectation([&](double k) { return (k - mean) * (k - mean); });
    return {mean,
            std::sqrt(between + tail.mass / reach() * (1 - tail.rate) / tail.rate / tail.rate)};
  }

 private:
  struct Data {
    std::vector<StepTerm<>> terms;
    Tail tail;
    double reach = 0, never = 0;
  };

 public:
  struct Cursor {
    std::shared_ptr<const Data> law;
    Index k = 0;

    void advance(Index steps) { k += steps; }
    [[nodiscard]] StepTerm<> term() const {
      const Index beyond = k - std::ssize(law->terms);
      if (beyond < 0) return law->terms[to_size(k)];
      const auto [mass, rate] = law->tail;
      const double log_left = beyond == 0 ? 0 : static_cast<double>(beyond) * std::log1p(-rate);
      const double left = mass * std::exp(log_left);
      const double cdf = law->terms.back().cdf - mass * std::expm1(log_left) + left * rate;
      return {left * rate, std::min(cdf, law->reach), left * (1 - rate)};
    }
  };
  [[nodiscard]] Cursor cursor() const { return {data_}; }

 private:
  std::shared_ptr<const Data> data_;
  double step_;
};

// So that the vocabulary of laws is found for an `EventTime` without qualification.
using sojourn::cdf, sojourn::cumulative_hazard, sojourn::given_arrival, sojourn::hazard,
    sojourn::laplace, sojourn::mean, sojourn::median, sojourn::moment, sojourn::never, sojourn::pdf,
    sojourn::pending, sojourn::quantile, sojourn::reach, sojourn::remaining_time,
    sojourn::restricted_mean, sojourn::sample, sojourn::survival, sojourn::tabulate,
    sojourn::upper_quantile, sojourn::values_at, sojourn::values_over, sojourn::variance;

}  // namespace sojourn::dbn
