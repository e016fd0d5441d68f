#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/dbn/network.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/network_options.hpp>
#include <sojourn/io/unicode.hpp>

// What the formats of network have in common: a list of variables, and a table for each.
namespace sojourn::detail {

[[nodiscard]] inline double parse_probability(std::string_view word) {
  if (const auto value = parse_number(word)) return *value;
  refuse(in_quotes(word), " is not a number");
}

[[nodiscard]] inline std::size_t whole_number(double value) {
  require(value >= 0 && value < 1e15 && value == std::floor(value), value,
          " is not a whole number from 0");
  return static_cast<std::size_t>(value);
}

inline void check_no_xdsl_order(const NetworkFileOptions& options, const std::string& format) {
  require(options.xdsl_order == XdslOrder::automatic, format,
          ", so an order of parents for XDSL has no effect");
}

[[nodiscard]] inline bool is_defined(const dbn::Table& table) {
  return table.formula || !table.probabilities.empty();
}

/// Numbers that are listed row by row.
[[nodiscard]] inline Matrix<> as_rows_of(const std::vector<double>& numbers, std::size_t width) {
  require(numbers.size() % width == 0, "these ", numbers.size(), " numbers do not make rows of ",
          width);
  return RowMatrix<>::Map(numbers.data(), to_index(numbers.size() / width), to_index(width));
}

/// A network as a file lists it. The variables come first, and then `close`, and then the tables.
class FlatNetwork {
 public:
  explicit FlatNetwork(const NetworkFileOptions& options) : options_{.rescale = options.rescale} {}

  void declare(std::string_view name, const std::vector<std::string>& states, dbn::Bins bins = {}) {
    if (names_.find(name)) refuse("node ", in_quotes(name), " is declared twice");
    if (!is_utf8(name) || !std::ranges::all_of(states, is_utf8))
      refuse("a name in node ", in_quotes(name), " is not UTF-8; save the file in UTF-8");
    names_.add(name);
    states_.emplace_back(states);
    bins_.push_back(std::move(bins));
  }

  void close() {
    nodes_.emplace(std::move(names_), std::move(states_), std::move(bins_));
    tables_.resize(nodes_->size());
  }

  [[nodiscard]] const dbn::Nodes& nodes() const { return *nodes_; }

  /// Counts a table towards the file's limit before it is made, and returns its size.
  std::size_t reserve(std::size_t node, const dbn::Table& table) {
    const std::size_t width = nodes().state_count(node);
    const std::size_t size =
        dbn::detail::needs_divorcing(nodes(), node, table)
            ? to_size(dbn::detail::effect_starts(nodes(), table.parents).back()) * width * width *
                  static_cast<std::size_t>(dbn::detail::largest_link)  // more than its links have
            : dbn::detail::table_size(nodes(), node, table.parents, table.periods());
    require<LimitError>((entries_ += size) <= most_file_probabilities, "a file's tables are ",
                        "limited to ", most_file_probabilities, " probabilities");
    return size;
  }

  /// The table of Xt with its parent X0 marked as its own past, which absorbing states refer to.
  [[nodiscard]] dbn::Table with_own_past(std::size_t node, dbn::Table table) const {
    const std::string& name = nodes().name(node);
    if (!name.ends_with('t')) return table;
    for (dbn::Parent& parent : table.parents)
      if (nodes().name(parent.node) == name.substr(0, name.size() - 1) + '0' &&
          nodes().states(parent.node) == nodes().states(node))
        parent = {.node = node, .previous = true};
    return table;
  }

  [[nodiscard]] dbn::Table checked(std::size_t node, dbn::Table table) const {
    if (!table.formula) {
      dbn::detail::check_numbers(nodes(), node, table, options_);
      return table;
    }
    if (options_.rescale && table.formula->form != dbn::Form::logistic)
      for (Matrix<>* rows : {&table.formula->baseline, &table.formula->effects})
        for (auto row : rows->rowwise())
          if (std::abs(row.sum() - 1) > dbn::detail::rounding_of_zero) row /= row.sum();
    dbn::detail::check_formula(nodes(), node, with_own_past(node, table), *table.formula);
    return table;
  }

  void define(std::size_t node, dbn::Table table) {
    if (is_defined(tables_[node]))
      refuse("node ", in_quotes(nodes().name(node)), " has two tables");
    tables_[node] = checked(node, std::move(table));
  }

  [[nodiscard]] const dbn::Table& table(std::size_t node) const {
    if (!is_defined(tables_[node])) refuse("node ", in_quotes(nodes().name(node)), " has no table");
    return tables_[node];
  }

  [[nodiscard]] dbn::Network as_static() const {
    dbn::Tables tables;
    for (std::size_t node = 0; node < tables_.size(); ++node) tables.first.push_back(table(node));
    return {nodes(), std::move(tables)};
  }

  dbn::NetworkOptions in_time;  ///< What the file says of a two-slice network.

  /// The table in later slices of a node that belongs to no slice, and so is constant. It is
  /// `node` among `merged`, and may depend only on others like it.
  template <std::predicate<std::size_t> IsTimeless>
  [[nodiscard]] dbn::Table timeless_table(std::size_t flat, const dbn::Nodes& merged,
                                          std::size_t node, const IsTimeless& is_timeless) {
    for (const dbn::Parent& parent : table(flat).parents)
      if (!is_timeless(parent.node))
        refuse("node ", in_quotes(nodes().name(flat)),
               " belongs to no slice, so it cannot depend on ",
               in_quotes(nodes().name(parent.node)));
    reserve(flat, {.parents = {{.node = flat}}});
    return dbn::detail::constant_table(merged, node);
  }

 private:
  dbn::NetworkOptions options_;
  Labels names_;
  std::vector<Labels> states_;
  std::vector<dbn::Bins> bins_;
  std::optional<dbn::Nodes> nodes_;
  std::vector<dbn::Table> tables_;
  std::size_t entries_ = 0;
};

/// pyAgrum's naming: X0 is X in slice 0, or in the slice before, and Xt is X in a later slice.
class SliceNaming {
 public:
  explicit SliceNaming(FlatNetwork& flat)
      : flat_(flat), nodes_(flat.nodes()), twins_(nodes_.size()), merged_(nodes_.size()) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const std::string& name = nodes_.name(i);
      if (name.size() < 2 || name.back() != '0') continue;
      if (const auto later = nodes_.names().find(stem(i) + 't')) {
        twins_[i] = to_size(*later);
        twins_[to_size(*later)] = i;
      }
    }
  }

  /// Two slices if any pair of names says so, and otherwise static.
  [[nodiscard]] dbn::Network network() {
    if (std::ranges::none_of(twins_, [](const auto& twin) { return twin.has_value(); }))
      return flat_.as_static();
    const dbn::Nodes merged = merge_nodes();
    const auto is_timeless = [&](std::size_t i) { return !twins_[i]; };
    dbn::Tables tables;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (is_later(i)) continue;
      tables.later.push_back(twins_[i] ? merged_table(*twins_[i])
                                       : flat_.timeless_table(i, merged, merged_[i], is_timeless));
      tables.first.push_back(merged_table(i));
    }
    return {merged, std::move(tables), flat_.in_time};
  }

 private:
  [[nodiscard]] std::string stem(std::size_t i) const {
    return nodes_.name(i).substr(0, nodes_.name(i).size() - 1);
  }
  [[nodiscard]] bool is_later(std::size_t i) const {
    return twins_[i] && nodes_.name(i).back() == 't';
  }

  dbn::Nodes merge_nodes() {
    std::vector<std::string> names;
    std::vector<Labels> states;
    std::vector<dbn::Bins> bins;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (is_later(i)) continue;
      const std::size_t twin = twins_[i].value_or(i);
      if (!twins_[i] && nodes_.name(i).back() == 't')
        refuse("node ", in_quotes(nodes_.name(i)),
               " is named for the later slice, but there is no ", in_quotes(stem(i) + '0'),
               "; add that, or rename it if it belongs to no slice, or read the network as static");
      if (nodes_.states(i) != nodes_.states(twin))
        refuse(in_quotes(nodes_.name(i)), " and ", in_quotes(nodes_.name(twin)),
               " must list the same states in the same order, unless ",
               "the network is read as static");
      if (nodes_.bins(i) != nodes_.bins(twin))
        refuse(in_quotes(nodes_.name(i)), " and ", in_quotes(nodes_.name(twin)),
               " must have the same cuts");
      merged_[i] = merged_[twin] = names.size();
      names.push_back(twins_[i] ? stem(i) : nodes_.name(i));
      states.push_back(nodes_.states(i));
      bins.push_back(nodes_.bins(i));
    }
    return {Labels(names), std::move(states), std::move(bins)};
  }

  [[nodiscard]] dbn::Table merged_table(std::size_t i) const {
    dbn::Table table = flat_.table(i);
    for (dbn::Parent& parent : table.parents) {
      const std::size_t j = parent.node;
      if (!is_later(i) && is_later(j))
        refuse("node ", in_quotes(nodes_.name(i)), " depends on the later slice's ",
               in_quotes(nodes_.name(j)));
      parent = {.node = merged_[j], .previous = is_later(i) && twins_[j] && !is_later(j)};
    }
    return table;
  }

  FlatNetwork& flat_;
  const dbn::Nodes& nodes_;
  std::vector<std::optional<std::size_t>> twins_;
  std::vector<std::size_t> merged_;
};

}  // namespace sojourn::detail
