#pragma once
#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/detail/plain_words.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/visit_records.hpp>

// Which words in a column of states are states, and which are sets of them.
namespace sojourn::detail {

inline constexpr Index blank_reading = -1;

[[nodiscard]] inline bool names_death(const std::string& state) {
  return std::ranges::contains(words_for_death, ascii_lower(state));
}

/// The states in "mild|severe".
[[nodiscard]] inline std::vector<std::string> alternatives_in(const std::string& word) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= word.size();) {
    const std::size_t bar = std::min(word.find('|', start), word.size());
    std::string part = word.substr(start, bar - start);
    part.erase(0, part.find_first_not_of(' '));
    part.erase(part.find_last_not_of(' ') + 1);
    parts.push_back(std::move(part));
    start = bar + 1;
  }
  return parts;
}

/// Turns rows that index the `written` words into rows that index readings. A word for "alive" is
/// left with no members, since the final states are not yet known.
class VisitWordSorter {
 public:
  VisitWordSorter(VisitTable& table, const Labels& written, const VisitOptions& options)
      : table_(&table),
        written_(&written),
        options_(&options),
        first_rows_(written.names().size()) {
    for (Index row = std::ssize(table.rows); row-- > 0;)
      if (table[row].reading >= 0) first_rows_[to_size(table[row].reading)] = row;
  }

  void sort() {
    VisitWords& words = table_->words;
    words.states = Labels(options_->states);
    std::vector<Index> sets;
    for (Index word = 0; word < written_->size(); ++word)
      if (is_set(word))
        sets.push_back(word);
      else
        add_state(word);
    require(words.states.size() > 1, table_->source.name, table_->source.name.empty() ? "" : ": ",
            "the visits need two states or more, and have ",
            words.states.size() == 0 ? "none" : "only " + words.states.listed());
    words.readings = words.states;
    for (Index state = 0; state < words.states.size(); ++state) words.members.push_back({state});
    for (const Index word : sets) {
      words.readings.add((*written_)[word]);
      words.members.push_back(members_of(word));
    }
    check_declared();
    std::vector<Index> readings;
    for (const std::string& word : *written_) readings.push_back(words.readings.index(word));
    for (VisitRow& row : table_->rows)
      if (row.reading >= 0) row.reading = readings[to_size(row.reading)];
  }

 private:
  [[nodiscard]] std::string place(Index word) const {
    return table_->source.place(first_rows_[to_size(word)]);
  }

  [[nodiscard]] bool is_set(Index word) {
    const std::string& name = (*written_)[word];
    const bool declared =
        options_->sets.contains(name) || std::ranges::contains(options_->alive, name);
    if (std::ranges::contains(options_->states, name)) {
      require(!declared, "'", name, "' is named both as a state and as a set of states");
      return false;
    }
    if (declared || name.contains('|')) return true;
    if (ascii_lower(name) != "alive") return false;
    Index starts = 0;
    for (Index subject = 0; subject < table_->subjects(); ++subject)
      starts += (*table_)[table_->begin(subject)].reading == word ? 1 : 0;
    if (2 * starts <= table_->subjects() || !options_->states.empty()) return true;
    if (written_->size() > 2)
      table_->source.warnings.push_back(
          text(place(word), ": most subjects start in '", name,
               "', so it is taken for a state; if it means any living state, say so (--alive)"));
    return false;
  }

  void add_state(Index word) {
    Labels& states = table_->words.states;
    const std::string& name = (*written_)[word];
    require(options_->states.empty() || states.find(name), place(word), ": '", name,
            "' is not among the states ", states.listed());
    states.add(name);
    require<LimitError>(states.size() <= most_visit_states, place(word),
                        ": there are more states than the limit of ", most_visit_states,
                        "; is this the column of states?");
  }

  [[nodiscard]] std::vector<Index> members_of(Index word) const {
    const std::string& name = (*written_)[word];
    const auto given = options_->sets.find(name);
    if (given == options_->sets.end() && !name.contains('|')) return {};
    const Labels& states = table_->words.states;
    std::vector<Index> members;
    for (const std::string& part :
         given != options_->sets.end() ? given->second : alternatives_in(name)) {
      require(states.find(part).has_value(), place(word), ": '", name, "' stands for '", part,
              "', which is not among the states ", states.listed());
      members.push_back(states.index(part));
    }
    require(!members.empty(), "the set '", name, "' has no states");
    sort_distinct(members);
    return members;
  }

  void check_declared() const {
    const auto check = [&](const std::string& name) {
      require(written_->find(name).has_value(), "no row has '", name, "'; they have ",
              written_->listed());
    };
    for (const auto& set : options_->sets) check(set.first);
    for (const std::string& name : options_->alive) check(name);
  }

  VisitTable* table_;
  const Labels* written_;
  const VisitOptions* options_;
  std::vector<Index> first_rows_;
};

}  // namespace sojourn::detail
