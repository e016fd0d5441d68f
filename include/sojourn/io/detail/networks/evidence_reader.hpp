#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/detail/networks/flat_network.hpp>
#include <sojourn/io/evidence_columns.hpp>
#include <sojourn/io/unused_columns.hpp>

namespace sojourn::detail {

/// The label that is spelt `word`, or else the only one that is but for letter case.
[[nodiscard]] inline std::optional<std::size_t> find_loosely(const Labels& labels,
                                                             std::string_view word) {
  if (const auto exact = labels.find(word)) return to_size(*exact);
  std::optional<std::size_t> found;
  const std::string lower = lower_case(word);
  for (Index i = 0; i < labels.size(); ++i)
    if (lower_case(labels[i]) == lower && std::exchange(found, to_size(i))) return std::nullopt;
  return found;
}

class EvidenceReader {
 public:
  EvidenceReader(const Csv& csv, const dbn::Network& network, const EvidenceColumns& columns)
      : csv_(csv),
        network_(network),
        nodes_(network.nodes()),
        id_(csv.find(columns.id)),
        slice_(csv.find(columns.slice)),
        node_(csv.find(columns.node)),
        from_first_visit_(columns.from_first_visit) {
    if (columns.time != EvidenceColumns().time) slice_.reset();  // it was asked for by name
    if (!slice_ && network.slice_length() && !find_loosely(nodes_.names(), columns.time)) {
      slice_ = csv.find(columns.time);
      is_timed_ = slice_.has_value();
    }
    if (node_) {
      state_ = csv.column(columns.state, "name the column of states");
      likelihood_ = csv.find(columns.likelihood);
    }
    std::vector<std::optional<Index>> taken{id_, slice_, node_, state_, likelihood_};
    for (const auto& name : columns.ignore) taken.emplace_back(csv.column(name));
    std::vector<Index> unread;
    for (Index j = 0; j < csv.columns(); ++j) {
      if (std::ranges::contains(taken, j)) continue;
      const auto node = node_ ? std::nullopt : find_loosely(nodes_.names(), csv.name(j));
      if (node)
        node_columns_.emplace_back(j, *node);
      else
        unread.push_back(j);
    }
    const bool row_by_row = columns.rows_are_subjects && !id_ && !node_;
    if (!slice_ && network.is_dynamic() && !(unread.empty() && (row_by_row || is_one_visit_each())))
      static_cast<void>(csv.column(columns.slice, network.slice_length()
                                                      ? "name the column of slices, or of times"
                                                      : "name the column of slices"));
    if (!node_ && node_columns_.empty())
      static_cast<void>(
          csv.column(columns.node, "name the column of nodes, or have a column for each node"));
    for (const Index j : unread) {
      check_unread(j);
      warnings_.push_back(text(csv.place(-1, j), ": the column is not used",
                               ColumnRole::weight().matches(csv.name(j))
                                   ? "; each row counts once, whatever its weight"
                                   : ""));
    }
  }

  /// With `row_by_row`, and no column of subjects or of slices, each row is a subject.
  [[nodiscard]] Subjects read(bool row_by_row) {
    NameReader ids(csv_);
    row_by_row = row_by_row && !slice_ && !node_;
    const auto subject_of = [&](Index row) {
      return to_size(id_ ? ids.read(row, *id_) : row_by_row ? row : 0);
    };
    for (Index row = 0; is_timed_ && from_first_visit_ && row < csv_.rows(); ++row) {
      const std::size_t subject = subject_of(row);
      if (subject == origins_.size()) origins_.push_back(infinity);
      origins_[subject] = std::min(origins_[subject], csv_.number(row, *slice_));
    }
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::size_t subject = subject_of(row);
      if (subject == evidence_.size()) evidence_.emplace_back(network_);
      read_row(row, subject);
    }
    for (const auto& [key, soft] : soft_) {
      const auto [subject, slice, node] = key;
      const auto gap = std::ranges::find_if(soft.values, [](double x) { return std::isnan(x); });
      if (gap != soft.values.end())
        refuse(csv_.place(soft.row), ": soft evidence on ", in_quotes(nodes_.name(node)),
               " needs a likelihood for every state, and has none for ",
               in_quotes(nodes_.states(node)[gap - soft.values.begin()]));
      evidence_[subject].weigh(slice, nodes_.name(node), soft.values);
    }
    return {ids.names(), std::move(evidence_), warnings_};
  }

 private:
  struct Soft {
    Index row;
    std::vector<double> values;
  };

  /// Such a file needs no slices: it is all of slice 0.
  [[nodiscard]] bool is_one_visit_each() const {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (Index row = 0; row < csv_.rows(); ++row)
      if (!seen.emplace(id_ ? csv_.cell(row, *id_) : "", node_ ? csv_.cell(row, *node_) : "")
               .second)
        return false;
    return true;
  }

  /// A number also matches the only state with its value: pandas writes the state 2 as "2.0" in any
  /// column that has a gap.
  [[nodiscard]] std::optional<std::size_t> find_state(std::size_t node,
                                                      std::string_view word) const {
    const Labels& states = nodes_.states(node);
    std::optional<std::size_t> found = find_loosely(states, word);
    if (found || doubtful_mark(word) == ',') return found;
    const double value = decimal_value(word);
    for (Index i = 0; i < states.size() && !std::isnan(value); ++i)
      if (decimal_value(states[i]) == value && std::exchange(found, to_size(i)))
        return std::nullopt;
    return found;
  }

  /// Whether a cell is a number for a node with bins. Anything else must name a state.
  [[nodiscard]] bool is_measure(Index row, Index column, std::size_t node) const {
    return nodes_.is_binned(node) && !std::isnan(decimal_value(csv_.cell(row, column)));
  }

  double read_measure(Index row, Index column, std::size_t node) {
    const double value = csv_.number(row, column);
    const LearnedRange& range = nodes_.bins(node).range;
    if (range.is_far_outside(value) && far_nodes_.insert(node).second)
      warnings_.push_back(text(csv_.place(row, column), ": ", value,
                               " is far outside the values of ", in_quotes(nodes_.name(node)),
                               " that the network was learned from, ", range.least, " to ",
                               range.greatest, "; check its unit"));
    return value;
  }

  /// A column without a role is taken for remarks, unless it could change the result.
  void check_unread(Index column) const {
    const ColumnRole counts{"counts", {"count", "counts", "freq", "frequency", "n"}};
    require(!counts.matches(csv_.name(column)), csv_.place(-1, column),
            ": this may count repeats of a row; give a row for each, or ask to ignore it");
    require(!ColumnRole{"likelihoods", {"likelihood", "probability", "prob", "p"}}.matches(
                csv_.name(column)),
            csv_.place(-1, column),
            ": this may make the evidence soft; name it as the column of likelihoods, beside those "
            "of nodes and states, or ask to ignore it");
    std::set<std::string_view> values;
    Index filled = 0;
    for (Index row = 0; row < csv_.rows(); ++row)
      if (!is_missing(csv_.cell(row, column))) {
        values.insert(csv_.cell(row, column));
        ++filled;
      }
    require(
        id_ || !(slice_ || node_) || filled < csv_.rows() || values.size() < 2 ||
            std::ssize(values) == filled,
        csv_.place(-1, column),
        ": this may tell subjects apart; name it as the column of subjects, or ask to ignore it");
    for (std::size_t node = 0; node < nodes_.size() && !node_ && filled > 0; ++node) {
      const auto is_state = [&](std::string_view word) {
        return find_state(node, word).has_value();
      };
      if (std::ranges::all_of(values, is_state) &&
          std::ranges::none_of(node_columns_,
                               [&](const auto& taken) { return taken.second == node; }))
        refuse(csv_.place(-1, column),
               ": this is not a node, but holds the states of one, such as ",
               in_quotes(nodes_.name(node)), "; rename it, or ask to ignore it");
    }
  }

  void read_row(Index row, std::size_t subject) {
    const Index slice = slice_of(row, origins_.empty() ? 0 : origins_[subject]);
    last_slices_.resize(evidence_.size());
    if (slice > last_slices_[subject])
      slices_ += to_size(slice - std::exchange(last_slices_[subject], slice));
    if ((slices_ + evidence_.size()) * nodes_.size() > dbn::most_entries)
      refuse<LimitError>(csv_.place(row), ": evidence is limited to ", dbn::most_entries,
                         " nodes times slices");
    const auto read_cell = [&](Index column, std::size_t node, double likelihood) {
      const bool is_number = std::isnan(likelihood) && is_measure(row, column, node);
      const double value = is_number ? read_measure(row, column, node) : undefined;
      const auto enter = [&] {
        if (is_number)
          evidence_[subject].measure(slice, node, value);
        else
          add(subject, slice, node, csv_.cell(row, column), likelihood, row);
      };
      at_place([&] { return csv_.place(row, column); }, enter);
    };
    for (const auto& [column, node] : node_columns_) read_cell(column, node, undefined);
    if (!node_) return;
    const std::string_view name = csv_.cell(row, *node_);
    const auto node = find_loosely(nodes_.names(), name);
    if (!node)
      refuse(csv_.place(row, *node_), ": there is no node ", in_quotes(name), "; the choices are ",
             nodes_.names().listed());
    const double likelihood =
        likelihood_ ? csv_.number(row, *likelihood_, {.missing = true}) : undefined;
    if (likelihood < 0) refuse(csv_.place(row, *likelihood_), ": the likelihood is negative");
    read_cell(*state_, *node, likelihood);
  }

  [[nodiscard]] Index slice_of(Index row, double origin) const {
    if (!slice_) return 0;
    const double slice = csv_.number(row, *slice_);
    if (is_timed_)
      return at_place([&] { return csv_.place(row, *slice_); },
                      [&] { return network_.slice_of(slice - origin); });
    if (slice < 0 || slice != std::floor(slice))
      refuse(csv_.place(row, *slice_), ": slices are numbered 0, 1, 2, ..., not ", slice);
    if (slice > 0 && !network_.is_dynamic())
      refuse(csv_.place(row, *slice_), ": the network is static, so its only slice is 0");
    return static_cast<Index>(std::min(slice, 1e12));
  }

  /// A missing value is a gap, unless the node has a state of that name.
  void add(std::size_t subject, Index slice, std::size_t node, std::string_view word,
           double likelihood, Index row) {
    const auto found = find_state(node, word);
    if (!found && is_missing(word) && std::isnan(likelihood)) return;
    if (!found)
      refuse("node ", in_quotes(nodes_.name(node)), " has no state ", in_quotes(word),
             "; the choices are ", nodes_.is_binned(node) ? "a number, " : "",
             nodes_.states(node).listed());
    if (std::isnan(likelihood)) {
      evidence_[subject].observe(slice, node, *found);
      return;
    }
    Soft& soft = soft_.try_emplace({subject, slice, node}, Soft{row, {}}).first->second;
    soft.values.resize(nodes_.state_count(node), undefined);
    require(std::isnan(std::exchange(soft.values[*found], likelihood)),
            "this state already has a likelihood in this slice");
  }

  const Csv& csv_;
  const dbn::Network& network_;
  const dbn::Nodes& nodes_;
  std::optional<Index> id_, slice_, node_, state_, likelihood_;
  bool from_first_visit_;
  std::vector<double> origins_;  // of each subject's times, if they have their own
  std::vector<std::pair<Index, std::size_t>> node_columns_;
  std::vector<dbn::Evidence> evidence_;
  std::map<std::tuple<std::size_t, Index, std::size_t>, Soft> soft_;
  std::vector<std::string> warnings_;
  std::set<std::size_t> far_nodes_;
  bool is_timed_ = false;  // the column of slices holds times
  std::vector<Index> last_slices_;
  std::size_t slices_ = 0;  // their sum
};

}  // namespace sojourn::detail
