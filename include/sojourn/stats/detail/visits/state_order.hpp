#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/detail/stay_table.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>

namespace sojourn::detail {

/// How often each reading is followed by each.
[[nodiscard]] inline Matrix<> count_pairs(const VisitTable& table) {
  Matrix<> pairs = Matrix<>::Zero(table.words.readings.size(), table.words.readings.size());
  for (Index subject = 0; subject < table.subjects(); ++subject)
    for (Index row = table.begin(subject) + 1; row < table.end(subject); ++row)
      ++pairs(table[row - 1].reading, table[row].reading);
  return pairs;
}

/// Whether names such as "stage2" and "stage10" differ only in a final number.
[[nodiscard]] inline bool are_numbered(const std::vector<std::string>& names) {
  const auto stem = [](const std::string& name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  return std::ranges::all_of(names, [&](const std::string& name) {
    return stem(name) != name && stem(name) == stem(names[0]);
  });
}

/// The states in the order of the disease, with the final ones last. Numbered states go by their
/// numbers. Otherwise the next is the one whose pairs with those that remain least often enter it.
[[nodiscard]] inline std::vector<Index> disease_order(const VisitTable& table) {
  const VisitWords& words = table.words;
  std::vector<Index> left = indices_below(words.states.size()), order;
  std::ranges::sort(left, id_before,
                    [&](Index s) -> const std::string& { return words.states[s]; });
  std::vector<std::string> living;
  for (const Index state : left)
    if (!words.final[to_size(state)]) living.push_back(words.states[state]);
  const bool numbered = are_numbered(living);
  const Matrix<> pairs = count_pairs(table);
  const auto rank = [&](Index state) {
    double in = 0.0, out = 0.0;
    for (const Index other : left)
      if (other != state && !numbered && !words.final[to_size(other)]) {
        in += pairs(other, state);
        out += pairs(state, other);
      }
    return words.final[to_size(state)] ? 2.0 : in / std::max(in + out, 1.0);
  };
  while (!left.empty()) {
    const auto next = std::ranges::min_element(left, {}, rank);
    order.push_back(*next);
    left.erase(next);
  }
  return order;
}

/// Renumbers the states in the given order, and the sets by name.
inline void reorder_readings(VisitTable& table, std::vector<Index> order) {
  const VisitWords old = std::exchange(table.words, {});
  VisitWords& words = table.words;
  for (const Index state : order) {
    words.states.add(old.states[state]);
    words.exact.push_back(old.exact[to_size(state)]);
    words.final.push_back(old.final[to_size(state)]);
  }
  for (Index set = old.states.size(); set < old.readings.size(); ++set) order.push_back(set);
  std::sort(order.begin() + old.states.size(), order.end(),
            [&](Index a, Index b) { return old.readings[a] < old.readings[b]; });
  std::vector<Index> renumbered(order.size());
  for (const Index reading : order)
    renumbered[to_size(reading)] = words.readings.add(old.readings[reading]);
  for (const Index reading : order) {
    std::vector<Index>& members = words.members.emplace_back(old.members[to_size(reading)]);
    for (Index& state : members) state = renumbered[to_size(state)];
    std::ranges::sort(members);
  }
  for (VisitRow& row : table.rows) row.reading = renumbered[to_size(row.reading)];
}

}  // namespace sojourn::detail
