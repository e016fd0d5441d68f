#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>
#include <sojourn/dbn/detail/structure/first_value.hpp>
#include <sojourn/dbn/detail/structure/lost_visits.hpp>
#include <sojourn/dbn/detail/structure/past_event.hpp>
#include <sojourn/dbn/detail/structure/period_node.hpp>
#include <sojourn/dbn/detail/structure/slicing.hpp>
#include <sojourn/dbn/detail/structure/study_checks.hpp>
#include <sojourn/dbn/detail/structure/time_in_state.hpp>
#include <sojourn/dbn/detail/structure/usual_level.hpp>
#include <sojourn/dbn/structure_options.hpp>

namespace sojourn::dbn::detail {

/// The states of each node, by slice: one subject's after another's. A case has one slice.
using StateColumns = std::vector<std::vector<Code>>;

/// Some subjects' slices, with their gaps.
struct CodedSlices {
  StateColumns states{};
  std::vector<std::size_t> starts{0};  ///< Of each subject; and then the number of slices.
  std::vector<Ending> endings{};       ///< Of each subject, if there is an outcome.

  [[nodiscard]] std::size_t subjects() const { return starts.size() - 1; }
  [[nodiscard]] std::size_t size() const { return starts.back(); }
  [[nodiscard]] bool has_gap(std::size_t row) const {
    return std::ranges::any_of(states, [&](const auto& c) { return c[row] == Variable::missing; });
  }
};

/// A table that has been checked and cut into slices. What it settles is shared by every fold and
/// resample: the length of a slice, which nodes are constant, which numbers need no bins, and which
/// measures have a usual level. The nodes are the measures, then those levels, and last the period.
class Study {
 public:
  Study(DataTable table, const StructureOptions& options)
      : table_(std::move(table)), options_(&options), names_(checked_names(table_)) {
    check_options(options, table_, names_);
    for (Variable& variable : table_.variables)
      if (variable.is_numeric() && !options.cuts.contains(variable.name)) name_few_values(variable);
    constant_.resize(size());
    if (!table_.has_visits()) return;
    slicing_.emplace(table_, options.slice_length, options.earliest_time);
    for (std::size_t node = 0; node < size(); ++node) {
      constant_[node] = slicing_->is_constant(table_.variables[node]);
      sliced_.push_back(slicing_->sliced(table_.variables[node], constant_[node]));
      if (!constant_[node]) check_losses(table_.variables[node], *slicing_);
    }
    if (!table_.outcome && slicing_->starts().back() == subjects())
      throw NoEstimate(text("with slices of length ", slicing_->length(), ", no subject has two"));
    if (options.usual_levels && options.most_parents.value_or(2) >= 2) add_usual_levels();
    if (options.steady || options.most_parents == 0) return;
    if (PeriodNode period(slicing_->starts()); period.changes())
      add_node(period_.emplace(std::move(period)).variable());
  }
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  [[nodiscard]] const DataTable& table() const { return table_; }
  [[nodiscard]] const StructureOptions& options() const { return *options_; }
  [[nodiscard]] const std::optional<Slicing>& slicing() const { return slicing_; }
  [[nodiscard]] const Labels& names() const { return names_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// The number of nodes, less the outcome.
  [[nodiscard]] std::size_t size() const { return to_size(names_.size()); }
  [[nodiscard]] std::size_t measures() const { return table_.variables.size(); }

  /// The measure of which a node is the usual level; or else the node itself.
  [[nodiscard]] std::size_t source(std::size_t node) const {
    return is_level(node) ? sources_[node - measures()] : node;
  }
  [[nodiscard]] bool is_level(std::size_t node) const {
    return node >= measures() && node < measures() + sources_.size();
  }

  /// If there is one, it is the last node.
  [[nodiscard]] const std::optional<PeriodNode>& period() const { return period_; }
  [[nodiscard]] bool is_dynamic() const { return slicing_.has_value(); }
  [[nodiscard]] bool is_constant(std::size_t node) const {
    return node < measures() && constant_[node];
  }
  /// Whether its measure is seldom seen at a first visit. How it acts then can only be taken from
  /// later slices, so neither its table nor its effect may change with time.
  [[nodiscard]] bool starts_late(std::size_t node) const {
    return slicing_ && source(node) < measures() &&
           slicing_->starts_late(table_.variables[source(node)]);
  }
  [[nodiscard]] bool is_ordered(std::size_t node) const {
    return by_slice(node).is_numeric() || by_slice(node).ordered;
  }
  [[nodiscard]] std::size_t subjects() const {
    return slicing_ ? slicing_->subjects() : table_.rows();
  }
  [[nodiscard]] std::vector<Index> everyone() const {
    return sojourn::detail::indices_below(to_index(subjects()));
  }

  /// Whether there is a target whose table the options leave open to a regression.
  [[nodiscard]] bool may_regress_target(const Nodes& nodes) const {
    const std::string& target = options_->target;
    if (target.empty() || is_dynamic() || options_->score != StructureScore::bic) return false;
    const auto form = options_->forms.find(target);
    return nodes.state_count(nodes.index(target)) > 1 &&
           (form == options_->forms.end() || form->second == Form::logistic);
  }

  /// The nodes, less the outcome, with cuts from these subjects alone.
  [[nodiscard]] Nodes nodes(std::span<const Index> subjects) const {
    std::vector<Labels> states;
    std::vector<Bins> bins(size());
    for (std::size_t node = 0; node < size(); ++node) {
      const Variable& variable = by_slice(node);
      if (variable.is_numeric()) bins[node] = bins_of(node, subjects);
      states.push_back(!variable.is_numeric()    ? variable.levels
                       : bins[node].cuts.empty() ? Labels{"any"}
                                                 : bins[node].names());
    }
    return {names_, std::move(states), std::move(bins)};
  }

  [[nodiscard]] static Code code(const Variable& variable, const Bins& bins, std::size_t row) {
    if (!variable.is_numeric()) return variable.codes[row];
    const double value = variable.numbers[row];
    return std::isnan(value) ? Variable::missing : static_cast<Code>(bins.bin(value));
  }

  [[nodiscard]] CodedSlices coded(const Nodes& nodes, std::span<const Index> subjects) const {
    CodedSlices slices;
    std::vector<std::size_t> rows;
    for (const Index subject : subjects) {
      for (std::size_t row = start(subject); row < start(subject + 1); ++row) rows.push_back(row);
      slices.starts.push_back(rows.size());
      if (slicing_ && table_.outcome)
        slices.endings.push_back(slicing_->endings()[to_size(subject)]);
    }
    for (std::size_t node = 0; node < size(); ++node) {
      const Variable& variable = by_slice(node);
      auto& column = slices.states.emplace_back(rows.size());
      if (variable.is_numeric())
        std::ranges::transform(rows, column.begin(), [&](std::size_t row) {
          return code(variable, nodes.bins(node), row);
        });
      else
        std::ranges::transform(rows, column.begin(),
                               [codes = variable.codes.data()](auto row) { return codes[row]; });
    }
    return slices;
  }

  /// `kept` has an entry for each node. The measures stay in any case.
  void keep_only(const std::vector<bool>& kept) {
    for (std::size_t node = size(); node-- > measures();) {
      if (kept[node]) continue;
      sliced_.erase(sliced_.begin() + to_index(node));
      if (is_level(node))
        sources_.erase(sources_.begin() + to_index(node - measures()));
      else
        period_.reset();
    }
    names_ = {};
    for (const Variable& variable : sliced_) names_.add(variable.name);
  }

 private:
  /// Numbers with no more different values than this, or than there would be bins, keep them.
  static constexpr Index few_values = 6;
  /// A level moves less than its measure, and coarse bins would make it drift too fast.
  static constexpr Index least_level_bins = 6;

  [[nodiscard]] std::size_t start(Index subject) const {
    return slicing_ ? slicing_->starts()[to_size(subject)] : to_size(subject);
  }
  [[nodiscard]] const Variable& by_slice(std::size_t node) const {
    return (slicing_ ? sliced_ : table_.variables)[node];
  }

  /// Only a length that the user chose may lose most of some value.
  void check_losses(const Variable& variable, const Slicing& slicing) {
    const std::optional<std::string> loss = lost_values(variable, slicing);
    if (!loss) return;
    require(options_->slice_length.has_value(), *loss,
            "; give such episodes as (start, stop] intervals, or choose a --slice-length, or leave "
            "the column out");
    warnings_.push_back(*loss);
  }

  void add_node(Variable by_slice) {
    std::string& name = by_slice.name;
    while (names_.find(name) || (table_.outcome && table_.outcome->name == name)) name += '_';
    names_.add(name);
    sliced_.push_back(std::move(by_slice));
  }

  /// A first value, a past event and the time in a state count as usual levels too.
  void add_usual_levels() {
    for (std::size_t node = 0; node < measures(); ++node) {
      if (constant_[node]) continue;
      const auto add = [&](std::optional<Variable> level) {
        if (!level) return false;
        add_node(std::move(*level));
        sources_.push_back(node);
        return true;
      };
      const std::span<const std::size_t> starts = slicing_->starts();
      const Index states = sliced_[node].levels.size();
      if ((is_ordered(node) || states == 2) && add(usual_level(sliced_[node], starts))) continue;
      if (!table_.outcome || states == 0 || states > few_values) continue;
      add(first_value(sliced_[node], starts, *table_.outcome));
      for (Index state = 0; state < states; ++state) {
        const auto code = static_cast<Code>(state);
        add(past_event(sliced_[node], code, starts, *table_.outcome));
        add(TimeInState(sliced_[node], code, starts).variable(*table_.outcome));
      }
    }
  }

  /// Makes ordered categories of numbers that take few values.
  void name_few_values(Variable& variable) const {
    std::vector<double> values;
    for (const double value : variable.numbers) {
      const auto place = std::ranges::lower_bound(values, value);
      if (std::isnan(value) || (place != values.end() && *place == value)) continue;
      values.insert(place, value + 0.0);  // which is never -0
      if (std::ssize(values) > std::max(few_values, options_->bins)) return;
    }
    Variable named{.name = variable.name, .ordered = true};
    for (const double value : values)
      named.levels.add(exact_digits(value, std::chars_format::fixed));
    for (const double value : variable.numbers)
      named.codes.push_back(
          std::isnan(value)
              ? Variable::missing
              : static_cast<Code>(std::ranges::lower_bound(values, value) - values.begin()));
    variable = std::move(named);
  }

  /// With an outcome, the last values before an exit weigh as much as all the values together. The
  /// bins are then narrow where the exits are, as the knots of a spline for a hazard would be.
  [[nodiscard]] Bins bins_of(std::size_t node, std::span<const Index> subjects) const {
    const Variable& variable = by_slice(node);
    std::vector<double> values, before_exit;
    for (const Index subject : subjects) {
      const std::size_t known = values.size();
      const std::size_t end = is_constant(node) ? start(subject) + 1 : start(subject + 1);
      for (std::size_t row = start(subject); row < end; ++row)
        if (!std::isnan(variable.numbers[row])) values.push_back(variable.numbers[row]);
      if (values.size() > known && table_.outcome &&
          table_.outcome->exit[to_size(subject)] != Outcome::censored)
        before_exit.push_back(values.back());
    }
    const LearnedRange range = learned_range(Vector<>::Map(values.data(), std::ssize(values)));
    if (const auto given = options_->cuts.find(variable.name); given != options_->cuts.end())
      return {given->second, range};
    const Index bins = std::max(options_->bins, node < measures() ? 2 : least_level_bins);
    // The running means of categories crowd at the ends, and what lies between tells most.
    if (!by_slice(source(node)).is_numeric())
      return {quantile_cuts(weighted_for_error(values), bins), range};
    std::vector<std::pair<double, double>> weighted;
    for (const auto* group : {&values, &before_exit})
      for (const double value : *group)
        weighted.emplace_back(value, 1 / static_cast<double>(group->size()));
    return {quantile_cuts(std::move(weighted), bins), range};
  }

  DataTable table_;
  const StructureOptions* options_;
  Labels names_;
  std::vector<std::string> warnings_;
  std::optional<Slicing> slicing_;
  std::vector<Variable> sliced_;
  std::vector<bool> constant_;        // for each measure
  std::vector<std::size_t> sources_;  // for each usual level
  std::optional<PeriodNode> period_;
};

}  // namespace sojourn::dbn::detail
