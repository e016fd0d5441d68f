#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/inference.hpp>

namespace sojourn::dbn {

/// P(event in slice t | all the evidence), for each t; with `given`, also given that in slice t.
[[nodiscard]] inline Vector<> probability(const Engine& engine, const Event& event,
                                          const Evidence& evidence,
                                          const QueryOptions& options = {}) {
  using namespace detail;
  Vector<> result(checked_steps(engine.network(), evidence, options.steps, 1) + 1);
  const Masks given = masks_of(engine.nodes(), options.given);
  const Masks both = masks_of(engine.nodes(), event && options.given);
  ask_each_slice(engine, evidence, result.size() - 1, true, options.progress,
                 [&](Index t, auto& questions) {
                   const auto condition = questions.condition(given);
                   result[t] = share(questions.chance(both), condition);
                 });
  return result;
}

/// The joint distribution of some nodes of a slice and of the one before it.
struct Joint {
  std::vector<std::vector<std::string>> settings{};  ///< The first node varies slowest.
  Matrix<> table{};  ///< A row for each slice, and a column for each setting.

  /// The probability of one setting, in each slice.
  [[nodiscard]] Vector<> operator()(const std::vector<std::string>& setting) const {
    const auto found = std::ranges::find(settings, setting);
    require(found != settings.end(), "these states are not a setting of the joint's nodes");
    return table.col(found - settings.begin());
  }
};

inline constexpr std::size_t most_settings = 100'000;

/// P(nodes | all the evidence) in each slice, as in `joint(engine, {previous("Stage"), "Stage"},
/// ...)`. If some node is of the previous slice, the row of slice 0 is all zeros.
[[nodiscard]] inline Joint joint(const Engine& engine, const std::vector<NodeName>& names,
                                 const Evidence& evidence, const QueryOptions& options = {}) {
  using namespace detail;
  const Nodes& nodes = engine.nodes();
  std::vector<Parent> asked;
  std::size_t count = 1;
  for (const NodeName& name : names) {
    asked.push_back({nodes.index(name.name), name.previous});
    count *= nodes.state_count(asked.back().node);
    require<LimitError>(count <= most_settings, "a joint is limited to ", most_settings,
                        " settings");
  }
  require(!asked.empty(), "a joint needs at least one node");

  // One node of the present slice, if there is one, is read from the marginals given the others.
  std::size_t read = asked.size() - 1, stride = 1;
  for (; read > 0 && asked[read].previous; --read) stride *= nodes.state_count(asked[read].node);
  const std::size_t width = asked[read].previous ? 1 : nodes.state_count(asked[read].node);
  const Masks given = masks_of(nodes, options.given);
  Joint result;
  std::vector<std::pair<std::size_t, Masks>> events;
  for (std::size_t column = 0; column < count; ++column) {
    const auto states = row_states(nodes, asked, column);
    auto& setting = result.settings.emplace_back();
    Masks event = given;
    for (std::size_t i = 0; i < asked.size(); ++i) {
      setting.push_back(nodes.states(asked[i].node)[to_index(states[i])]);
      if (i != read || width == 1) event.push_back(mask_of(nodes, asked[i], {setting.back()}));
    }
    if (states[read] == 0 || width == 1) events.emplace_back(column, std::move(event));
  }

  const Index steps = checked_steps(engine.network(), evidence, options.steps, count);
  result.table.resize(steps + 1, to_index(count));
  std::vector<double> marginals(nodes.total_states());
  ask_each_slice(engine, evidence, steps, true, options.progress, [&](Index t, auto& questions) {
    const auto condition = questions.condition(given);
    for (const auto& [column, event] : events) {
      const double chance = share(questions.chance(event), condition);
      const bool splits = width > 1 && chance > 0;
      if (splits) questions.read(marginals.data());
      for (std::size_t k = 0; k < width; ++k)
        result.table(t, to_index(column + k * stride)) =
            splits ? chance * marginals[nodes.offset(asked[read].node) + k] : chance;
    }
  });
  return result;
}

namespace detail {

/// Entry k is P(event, k slices on | joint state now), from k = 1, or from 2 if it looks back;
/// once the tables have stopped changing.
[[nodiscard]] inline std::vector<Numbers<double>> outlook(const Engine& engine, const Masks& event,
                                                          Index steps) {
  Worker<double> worker(engine);
  check_horizon(engine.network(), steps, worker.size());
  const Evidence none(engine.nodes());
  Weights weights(engine.nodes());
  std::vector<Numbers<double>> chances(to_size(steps) + 1);
  for (std::size_t k = 1; k < chances.size(); ++k) {
    weights.load(none, engine.network().last_change());
    if (k <= 2) apply_masks(event, k == 2, weights);
    worker.step_back(weights, chances[k - 1], chances[k]);
  }
  return chances;
}

}  // namespace detail

/// `probability` for many patients: a row for each, and a column for each slice 0 to `steps`. One
/// backward pass serves them all, so each costs only the slices that they have evidence in, and
/// those before the last change of a table.
[[nodiscard]] inline Matrix<> forecast(const Engine& engine, const Event& event,
                                       std::span<const Evidence> patients, Index steps) {
  using namespace detail;
  check_horizon(engine.network(), steps, patients.size());
  const Masks masks = masks_of(engine.nodes(), event);
  const auto chances = outlook(engine, masks, steps);
  Matrix<> result(std::ssize(patients), steps + 1);

  const auto fill_row = [&]<Scalar S>(Worker<S>& worker, Index row) {
    const Evidence& evidence = patients[to_size(row)];
    check_evidence(engine.network(), evidence);
    const Index last = std::max(evidence.last_slice(), engine.network().last_change() - 1);
    const Index own = std::min(steps, looks_back(masks) ? last + 1 : last);
    Questions<S> questions(engine, worker, evidence, true);
    for (Index t = 0; t <= own; ++t) {
      questions.next();
      result(row, t) = share(questions.chance(masks), S(1.0));
    }
    questions.finish();
    if (own == steps) return;
    const auto& mass =
        (own == last ? questions.forward().now() : questions.forward().before()).mass;
    std::vector<std::uint32_t> possible(mass.size());
    possible.resize(list_with_mass(mass.data(), 0, mass.size(), possible.data()));
    for (Index t = own + 1; t <= steps; ++t) {
      double sum = 0;
      for (const std::size_t state : possible)
        sum += to_double(mass[state]) * chances[to_size(t - last)][state];
      result(row, t) = std::min(sum, 1.0);
    }
  };
  Worker<double> shared(engine);
  for (Index row = 0; row < result.rows(); ++row)
    naming_record("patient", to_size(row), [&] {
      with_enough_range([&]<Scalar S>(S) {
        if constexpr (std::same_as<S, double>) {
          fill_row(shared, row);
        } else {
          Worker<S> own(engine);
          fill_row(own, row);
        }
      });
    });
  return result;
}

}  // namespace sojourn::dbn
