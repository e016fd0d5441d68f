#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/stats/visits.hpp>

// Simulated cohorts that are seen at visits, and whose deaths are dated exactly.
namespace panel_cohorts {

using namespace sojourn;

/// The states that one subject entered, each with its time.
using Path = std::vector<std::pair<double, Index>>;

[[nodiscard]] inline Index state_at(const Path& path, double time) {
  return (std::ranges::upper_bound(path, time, {}, &Path::value_type::first) - 1)->second;
}

/// Gathers rows. The last state is death.
struct Clinic {
  std::vector<std::string> states;
  std::vector<Covariate> covariates{};
  std::deque<std::string> ids{};
  std::vector<Visit> rows{};

  void add(double time, Index state, const std::vector<double>& x) {
    rows.push_back({ids.back(), time, states[to_size(state)]});
    for (std::size_t c = 0; c < covariates.size(); ++c) covariates[c].values.push_back(x[c]);
  }

  void observe(const Path& path, const std::vector<double>& times,
               const std::vector<double>& x = {}) {
    ids.push_back(std::to_string(ids.size()));
    const Index dead = std::ssize(states) - 1;
    for (const double time : times) {
      if (state_at(path, time) == dead) return add(path.back().first, dead, x);
      add(time, state_at(path, time), x);
    }
  }

  [[nodiscard]] Visits visits() const {
    return Visits(rows, covariates, {.states = states, .exact = {states.back()}});
  }
};

/// A move of the five-state design: its yearly rate, and the log hazard ratios of sex, treatment
/// and a marker.
struct FiveMove {
  Index from, to;
  double rate;
  std::array<double, 3> effects;
};

inline const std::vector<std::string> five_states{"mild", "moderate", "severe", "critical", "dead"};
inline const std::vector<FiveMove> five_moves{
    {0, 1, 0.25, {0.2, -0.4, 0.3}}, {0, 4, 0.02, {0.1, 0.0, 0.4}},  {1, 0, 0.10, {-0.1, 0.3, -0.2}},
    {1, 2, 0.25, {0.2, -0.4, 0.2}}, {1, 4, 0.04, {0.1, 0.0, 0.4}},  {2, 1, 0.08, {-0.1, 0.3, -0.2}},
    {2, 3, 0.25, {0.2, -0.3, 0.2}}, {2, 4, 0.08, {0.1, -0.1, 0.3}}, {3, 4, 0.30, {0.1, -0.2, 0.3}}};

[[nodiscard]] inline PanelOptions five_options(StayLaw stays) {
  PanelOptions options{.stays = stays, .covariates = {"sex", "treated", "marker"}, .threads = 1};
  for (const FiveMove& move : five_moves)
    options.moves.push_back({five_states[to_size(move.from)], five_states[to_size(move.to)]});
  return options;
}

/// Five Markov states and three covariates, with nine visits from 0.5 to 1.5 years apart.
[[nodiscard]] inline Clinic five(Index subjects, std::uint64_t seed) {
  Clinic clinic{five_states, {{"sex"}, {"treated"}, {"marker"}}};
  Random random(seed);
  for (Index subject = 0; subject < subjects; ++subject) {
    const std::vector<double> x{random.uniform() < 0.5 ? 1.0 : 0.0,
                                random.uniform() < 0.5 ? 1.0 : 0.0, random.normal()};
    std::vector<double> times{0.0};
    while (times.size() < 9) times.push_back(times.back() + 0.5 + random.uniform());
    const double first = random.uniform();
    Path path{{0.0, first < 0.6 ? 0 : first < 0.9 ? 1 : 2}};
    while (path.back().second != 4 && path.back().first <= times.back()) {
      std::pair<double, Index> next(infinity, 0);
      for (const auto& [from, to, rate, b] : five_moves)
        if (from == path.back().second) {
          const double own = rate * std::exp(b[0] * x[0] + b[1] * x[1] + b[2] * x[2]);
          next = std::min(next, {path.back().first + random.exponential() / own, to});
        }
      path.push_back(next);
    }
    clinic.observe(path, times, x);
  }
  return clinic;
}

using Draw = std::function<double(Random&)>;
using Schedule = std::function<std::vector<double>(Random&)>;

[[nodiscard]] inline Draw weibull_stay(double shape, double mean) {
  return [shape, scale = mean / std::tgamma(1 + 1 / shape)](Random& random) {
    return scale * std::pow(random.exponential(), 1 / shape);
  };
}

/// At time 0, and then at each multiple of the gap for ten years, give or take a quarter of it.
[[nodiscard]] inline Schedule every(double gap) {
  return [gap](Random& random) {
    std::vector<double> times{0.0};
    for (int k = 1; k * gap < 10.01; ++k) times.push_back(gap * (k + (random.uniform() - 0.5) / 2));
    return times;
  };
}

inline const std::vector<std::string> illness_states{"well", "ill", "dead"};
inline const std::vector<Move> illness_moves{{"well", "ill"}, {"well", "dead"}, {"ill", "dead"}};

/// A stay in "well" ends in illness four times in five, whatever its length.
[[nodiscard]] inline std::function<Path(Random&)> illness(Draw well, Draw ill) {
  return [well = std::move(well), ill = std::move(ill)](Random& random) {
    const double first = well(random), second = ill(random);
    return random.uniform() < 0.8 ? Path{{0.0, 0}, {first, 1}, {first + second, 2}}
                                  : Path{{0.0, 0}, {first, 2}};
  };
}

[[nodiscard]] inline Clinic followed(const std::function<Path(Random&)>& draw, Index subjects,
                                     std::uint64_t seed, const Schedule& schedule = every(1),
                                     const std::vector<std::string>& states = illness_states) {
  Clinic clinic{states};
  Random random(seed);
  for (Index subject = 0; subject < subjects; ++subject) {
    const Path path = draw(random);
    clinic.observe(path, schedule(random));
  }
  return clinic;
}

/// The share of many paths in each state, with a row for each time.
[[nodiscard]] inline Matrix<> true_occupation(const std::function<Path(Random&)>& draw,
                                              const std::vector<double>& times, Index states,
                                              Index paths) {
  Matrix<> counts = Matrix<>::Zero(std::ssize(times), states);
  Random random(0, 1);
  for (Index k = 0; k < paths; ++k) {
    const Path path = draw(random);
    for (Index i = 0; const double time : times) ++counts(i++, state_at(path, time));
  }
  return counts / static_cast<double>(paths);
}

}  // namespace panel_cohorts
