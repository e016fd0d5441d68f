#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/detail/sequences/state_words.hpp>
#include <sojourn/io/detail/sequences/step_length.hpp>
#include <sojourn/markov/sequences.hpp>

namespace sojourn {

struct SequencesOptions {
  std::string id = "id";
  std::string step = "step";
  std::string state = "state";
  bool consecutive = false;  ///< Count each row to the next as one step, however far apart.
  std::optional<double> step_length{};  ///< By default, the least time between a subject's rows.
  std::vector<std::string> missing{};   ///< Words for a missed visit, besides NA and its like.
  std::vector<std::string> alive{};     ///< Words for "not yet absorbed, in a state not known".
  std::vector<std::string> states{};    ///< Words that are states, though they look like codes.

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const { return {.expected = {id, step, state}}; }
};

struct ObservedSequences {
  Sequences sequences{};  ///< A path for each subject, with the steps that were missed.
  Index subjects = 0;
  double spacing = 1;  ///< The length of a step.
  Index gaps = 0;      ///< Runs of missed steps between two visits.
  std::vector<std::string> warnings{};
};

namespace detail {

class SequencesReader {
 public:
  SequencesReader(const Csv& csv, const SequencesOptions& options)
      : csv_(csv),
        options_(options),
        id_(csv.column(options.id, "name the column of subjects")),
        step_(
            csv.column(options.step,
                       "name the column of steps, or for visits at any times use 'sojourn panel'")),
        state_(csv.column(options.state, "name the column of states")) {
    require(id_ != step_ && id_ != state_ && step_ != state_, csv.place(-1),
            ": subjects, steps and states need a column each");
    require(!options.step_length || (*options.step_length > 0 && *options.step_length < infinity),
            "the length of a step must be positive and finite");
    require(!options.step_length || !options.consecutive,
            "consecutive rows are one step apart, so a step cannot also be given a length");
  }

  [[nodiscard]] ObservedSequences read() && {
    read_times();
    read_states();
    build_paths();
    warn_of_columns();
    return std::move(result_);
  }

 private:
  void read_times() {
    const Categories ids = categories(csv_, id_);
    const Vector<> times = numbers(csv_, step_);
    subjects_ = rows_by_subject(ids, times);
    result_.subjects = std::ssize(subjects_);
    waits_.setConstant(csv_.rows(), infinity);
    for (const auto& rows : subjects_)
      for (std::size_t k = 1; k < rows.size(); ++k) {
        const double wait = times[rows[k]] - times[rows[k - 1]];
        if (wait == 0)
          refuse(csv_.place(rows[k], step_), ": ", in_quotes(csv_.cell(rows[k], id_)),
                 " already has this step, on line ", csv_.line(rows[k - 1]));
        if (wait == infinity) refuse(csv_.place(rows[k], step_), ": the step is out of range");
        waits_[rows[k]] = options_.consecutive ? 1 : wait;
      }
    if (options_.consecutive) return;
    require(options_.step_length || !std::ranges::all_of(times, is_compact_date),
            csv_.place(0, step_), ": ", in_quotes(csv_.cell(0, step_)),
            " and the rest look like dates; number the steps");
    result_.spacing =
        options_.step_length ? *options_.step_length : find_step_length(csv_, step_, waits_);
    check_whole_steps(csv_, step_, waits_, result_.spacing);
  }

  void read_states() {
    Labels words;
    std::vector<Index> first_rows;
    codes_.resize(csv_.rows());
    for (Index row = 0; row < csv_.rows(); ++row) {
      codes_[row] = words.add(csv_.cell(row, state_));
      if (words.size() > std::ssize(first_rows)) first_rows.push_back(row);
    }
    check_declared(words);
    Array<bool> starts = Array<bool>::Constant(words.size(), false);
    for (const auto& rows : subjects_) starts[codes_[rows[0]]] = true;

    Array<Index> meanings(words.size());
    NameReader spellings(csv_, {.missing = true});
    for (const Index k : numeric_order(words)) {
      const Index row = first_rows[to_size(k)];
      if (const auto code = code_of(words, k, row, starts[k])) {
        meanings[k] = *code;
      } else {
        spellings.read(row, state_);
        meanings[k] = result_.sequences.states.add(words[k]);
      }
    }
    require(result_.sequences.states.size() > 0, csv_.place(-1, state_), ": no row has a state");
    for (Index& code : codes_) code = meanings[code];
  }

  void check_declared(const Labels& words) const {
    const std::array lists{&options_.missing, &options_.alive, &options_.states};
    for (const auto* list : lists)
      for (const std::string& word : *list) {
        require(words.find(word).has_value(), csv_.place(-1, state_), ": there is no state ",
                in_quotes(word), " among ", words.listed());
        const auto has_word = [&](const auto* other) {
          return std::ranges::contains(*other, word);
        };
        require(std::ranges::count_if(lists, has_word) == 1, in_quotes(word),
                " is given two meanings");
      }
  }

  /// `Sequences::missed`, `Sequences::alive`, or nothing for a state.
  [[nodiscard]] std::optional<Index> code_of(const Labels& words, Index k, Index row,
                                             bool starts) const {
    const std::string& word = words[k];
    if (!word.empty() && std::ranges::contains(options_.states, word)) return std::nullopt;
    if (std::ranges::contains(options_.alive, word)) return Sequences::alive;
    if (std::ranges::contains(options_.missing, word) || means_missed_visit(word))
      return Sequences::missed;
    if (may_be_no_state(word, words, starts))
      refuse(csv_.place(row, state_), ": ", in_quotes(word),
             " may mean censoring or an unknown state; say whether nothing is known then "
             "(missing), the subject is known to be alive (alive), or it is a state (states)");
    return std::nullopt;
  }

  /// In numeric order if all but the codes are numbers, and else as they were met.
  [[nodiscard]] std::vector<Index> numeric_order(const Labels& words) const {
    std::vector<Index> order = indices_below(words.size());
    Array<> values(words.size());
    for (const Index k : order) {
      const auto value = parse_number(words[k]);
      if (!value && !means_missed_visit(words[k]) &&
          !std::ranges::contains(options_.missing, words[k]) &&
          !std::ranges::contains(options_.alive, words[k]))
        return order;
      values[k] = value.value_or(infinity);
    }
    std::ranges::stable_sort(order, {}, [&](Index k) { return values[k]; });
    return order;
  }

  void build_paths() {
    auto lines = std::make_shared<std::vector<std::vector<std::uint32_t>>>();
    Index longest = 0, after_longest = 0;
    for (const auto& rows : subjects_) {
      auto& path = result_.sequences.paths.emplace_back();
      auto& path_lines = lines->emplace_back();
      path.reserve(rows.size());
      path_lines.reserve(rows.size());
      Index last_seen = -1;
      for (const Index row : rows) {
        const auto line = static_cast<std::uint32_t>(csv_.line(row));
        if (!path.empty() && waits_[row] != result_.spacing) {
          path.resize(path.size() + to_size(std::lround(waits_[row] / result_.spacing)) - 1,
                      Sequences::missed);
          path_lines.resize(path.size(), line);
        }
        const Index step = std::ssize(path);
        path.push_back(codes_[row]);
        path_lines.push_back(line);
        if (codes_[row] < 0) continue;
        const Index apart = last_seen < 0 ? 0 : step - last_seen;
        result_.gaps += apart > 1 ? 1 : 0;
        if (apart > longest) std::tie(longest, after_longest) = std::pair(apart, row);
        last_seen = step;
      }
    }
    result_.sequences.place = [source = csv_.source(), lines](Index path, Index step) {
      const bool is_read = path < std::ssize(*lines) && step < std::ssize((*lines)[to_size(path)]);
      return is_read ? text(source, ", line ", (*lines)[to_size(path)][to_size(step)]) : source;
    };
    if (result_.gaps > 0)
      result_.warnings.push_back(text(csv_.place(after_longest), ": this visit is ", longest,
                                      " steps after the last, the ", "longest of ", result_.gaps,
                                      " gaps; visits are taken to be missed whatever the state"));
  }

  void warn_of_columns() {
    std::string list;
    for (Index j = 0; j < csv_.columns(); ++j)
      if (j != id_ && j != step_ && j != state_)
        sojourn::detail::add_item(list, in_quotes(csv_.name(j)));
    if (!list.empty())
      result_.warnings.push_back(text(csv_.place(-1), ": a chain does not use ", list));
  }

  const Csv& csv_;
  const SequencesOptions& options_;
  Index id_, step_, state_;  ///< Columns.
  std::vector<std::vector<Index>> subjects_;
  Array<> waits_;       ///< For each row, the time since its subject's last; infinity for a first.
  Array<Index> codes_;  ///< For each row, its entry in a path.
  ObservedSequences result_;
};

}  // namespace detail

/// One row for each subject and visit, in any order. A step that has no row, or a missing value
/// for its state, is a missed visit.
[[nodiscard]] inline ObservedSequences read_sequences(const Csv& csv,
                                                      const SequencesOptions& options = {}) {
  return detail::SequencesReader(csv, options).read();
}

[[nodiscard]] inline ObservedSequences read_sequences(const std::filesystem::path& path,
                                                      const SequencesOptions& options = {}) {
  return read_sequences(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
