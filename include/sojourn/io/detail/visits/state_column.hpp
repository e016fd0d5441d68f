#pragma once
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/histories/subjects.hpp>
#include <sojourn/io/detail/sequences/state_words.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/visits_options.hpp>
#include <sojourn/stats/detail/visits/words.hpp>

namespace sojourn::detail {

/// The words of a column of states seen at visits, each in one spelling.
class VisitStateColumn {
 public:
  VisitStateColumn(const Csv& csv, Index column, const VisitsFileOptions& options,
                   std::vector<std::string>& warnings)
      : csv_(&csv), column_(column), options_(options.states) {
    for (Index row = 0; row < csv.rows(); ++row) {
      const std::size_t word = to_size(written_.add(state_in_cell(csv.cell(row, column))));
      if (word == uses_.size()) uses_.push_back({.first_row = row});
      ++uses_[word].count;
      codes_.push_back(word);
      if (written_.size() > most_visit_readings)
        refuse<LimitError>(csv.place(row, column), ": there are more states than the limit of ",
                           most_visit_states, "; is this the column of states?");
    }
    for (auto* list : {&options_.states, &options_.exact, &options_.final, &options_.alive})
      for (std::string& name : *list) name = normalised(name);
    choose_spellings(warnings);
    for (const std::string& word : options.missing) {
      require(written_.find(word).has_value(), csv.place(-1, column), ": no row has ",
              in_quotes(word), "; they have ", written_.listed());
      uses_[to_size(written_.index(word))].meaning.clear();
    }
  }

  /// What a row records, or nothing if it is blank.
  [[nodiscard]] std::string_view operator[](Index row) const {
    return uses_[codes_[to_size(row)]].meaning;
  }

  /// The user's options, with "censored" as a word for alive. A word that may be no state is
  /// refused, given the rows at which subjects start.
  [[nodiscard]] VisitOptions meanings(const std::vector<Index>& first_rows) const {
    std::vector<bool> starts(uses_.size());
    for (const Index row : first_rows) starts[codes_[to_size(row)]] = true;
    VisitOptions options = options_;
    for (std::size_t k = 0; k < uses_.size(); ++k) {
      const std::string& word = uses_[k].meaning;
      const auto is_in = [&](const auto& list) { return std::ranges::contains(list, word); };
      if (word.empty() || word != written_[to_index(k)] || is_in(options.states) ||
          is_in(options.alive) || is_in(options.exact) || is_in(options.final) ||
          options.sets.contains(word) || word.contains('|') || spelled_alike(word, "alive"))
        continue;
      if (spelled_alike(word, "censored") || spelled_alike(word, "censor"))
        options.alive.push_back(word);
      else if (may_be_no_state(word, written_, starts[k]))
        refuse(csv_->place(uses_[k].first_row, column_), ": ", in_quotes(word),
               " may mean censoring or an unknown state; say whether nothing is known then "
               "(--missing), or the subject is known to be alive (--alive), or else list all the "
               "states (--states)");
    }
    return options;
  }

 private:
  struct Use {
    Index first_row = 0, count = 0;
    std::string meaning{};
  };

  /// Letter case may tell short names apart, as it does genotypes.
  [[nodiscard]] static std::string form_of(const std::string& word) {
    constexpr std::size_t longest_code = 2;
    return regular_form(word, word.size() <= longest_code);
  }

  /// Of the spellings of one word, the commonest stands for all.
  void choose_spellings(std::vector<std::string>& warnings) {
    std::map<std::string, std::pair<Index, std::string>> commonest;
    for (std::size_t k = 0; const std::string& word : written_) {
      if (!is_utf8(word))
        refuse(csv_->place(uses_[k].first_row, column_), ": ", in_quotes(word),
               " is not UTF-8; save the file as CSV in UTF-8");
      auto& best = commonest[form_of(word)];
      best = std::max(best, std::pair(uses_[k++].count, word));
    }
    for (std::size_t k = 0; const std::string& word : written_) {
      Use& use = uses_[k++];
      if (means_missed_visit(word)) continue;
      if (std::ranges::contains(options_.states, word) || options_.sets.contains(word)) {
        use.meaning = word;
        continue;
      }
      for (const std::string& part : alternatives_in(word)) {
        const auto known = commonest.find(form_of(part));
        use.meaning += (use.meaning.empty() ? "" : "|") +
                       (known == commonest.end() ? part : known->second.second);
      }
      if (use.meaning != word && !word.contains('|'))
        warnings.push_back(text(csv_->place(use.first_row, column_), ": ", in_quotes(word),
                                " is read as ", in_quotes(use.meaning)));
    }
  }

  const Csv* csv_;
  Index column_;
  VisitOptions options_;
  Labels written_;
  std::vector<Use> uses_;           // of each word written
  std::vector<std::size_t> codes_;  // the word of each row
};

}  // namespace sojourn::detail
