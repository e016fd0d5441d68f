#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/networks/bif_tokens.hpp>
#include <sojourn/io/detail/networks/flat_network.hpp>

namespace sojourn::detail {

/// The interchange format of Cozman's JavaBayes, as bnlearn, pgmpy and pyAgrum write it.
class BifReader {
 public:
  BifReader(std::string_view content, FlatNetwork& flat) : tokens_(content), flat_(flat) {}

  /// Blocks may come in any order, so the tables wait until all the variables are known.
  void read() {
    std::vector<BifTokens> tables;
    while (!tokens_.at_end()) {
      if (tokens_.accept("variable")) {
        read_variable();
      } else if (tokens_.accept("probability")) {
        tables.push_back(tokens_);
        tokens_.skip_past("}");
      } else if (tokens_.accept("network")) {
        tokens_.skip_past("}");
      } else {
        tokens_.refuse_next("'network', 'variable' or 'probability', as in a BIF file");
      }
    }
    flat_.close();
    for (const BifTokens& start : tables) {
      tokens_ = start;
      read_table();
    }
  }

  [[nodiscard]] std::size_t blamed() const { return tokens_.blamed(); }

 private:
  void read_variable() {
    const auto names = tokens_.names_before('{').of_count(1);
    require(names.size() == 1, "a variable needs one name");
    const std::string_view name = names.front();
    tokens_.skip_properties();
    for (const auto* token : {"type", "discrete", "["}) tokens_.expect(token);
    const std::string_view count = tokens_.word();
    for (const auto* token : {"]", "{"}) tokens_.expect(token);
    const auto declared = parse_number<std::size_t>(count);
    const auto listed = tokens_.names_before('}').of_count(declared.value_or(0));
    const std::vector<std::string> states(listed.begin(), listed.end());
    if (declared != states.size())
      refuse("node ", in_quotes(name), " is said to have ", in_quotes(count), " states, but lists ",
             states.size());
    flat_.declare(name, states);
    tokens_.accept(";");
    tokens_.skip_properties();
    tokens_.expect("}");
  }

  void read_table() {
    const dbn::Nodes& nodes = flat_.nodes();
    tokens_.expect("(");
    const std::size_t start = tokens_.blamed();
    const auto family = read_family();
    const std::size_t node = nodes.index(family.front());
    dbn::Table table;
    for (std::size_t i = 1; i < family.size(); ++i)
      table.parents.push_back({.node = nodes.index(family[i])});
    const std::size_t size = flat_.reserve(node, table), width = nodes.state_count(node);
    const std::size_t rows = size / width;
    table.probabilities.assign(size, undefined);
    const auto set = [&](std::size_t row, std::size_t state, double value) {
      double& entry = table.probabilities[row * width + state];
      if (!std::isnan(std::exchange(entry, value))) refuse_row(node, table, row, "two rows");
    };

    std::vector<double> fallback;
    tokens_.expect("{");
    for (tokens_.skip_properties(); !tokens_.accept("}"); tokens_.skip_properties()) {
      if (tokens_.accept("default")) {
        require(fallback.empty(), "node ", in_quotes(nodes.name(node)), " has two defaults");
        fallback = read_numbers(width);
      } else if (tokens_.accept("table")) {  // here the node's own state varies slowest
        for (std::size_t i = 0; const double value : read_numbers(size)) {
          set(i % rows, i / rows, value);
          ++i;
        }
      } else {
        const std::size_t row = read_row_index(table);
        for (std::size_t state = 0; const double value : read_numbers(width))
          set(row, state++, value);
      }
    }
    tokens_.blame(start);
    fill_gaps(node, table, fallback);
    flat_.define(node, std::move(table));
  }

  /// A node and then its parents.
  std::vector<std::string_view> read_family() {
    const BifNames names = tokens_.names_before(')', ",|");
    require(!names.words.empty(), "a table needs a node");
    const auto is_node = [&](std::string_view name) {
      return flat_.nodes().names().find(name).has_value();
    };
    return std::ranges::all_of(names.phrases, is_node) ? names.phrases : names.words;
  }

  std::size_t read_row_index(const dbn::Table& table) {
    tokens_.expect("(");
    const auto states = tokens_.names_before(')').of_count(table.parents.size());
    require(states.size() == table.parents.size(), "this row names ", states.size(), " states for ",
            table.parents.size(), " parents");
    auto state = states.begin();
    return dbn::detail::row_index(flat_.nodes(), table, [&](const dbn::Parent& parent) {
      return flat_.nodes().state_index(parent.node, *state++);
    });
  }

  void fill_gaps(std::size_t node, dbn::Table& table, const std::vector<double>& fallback) const {
    const std::size_t width = flat_.nodes().state_count(node);
    for (std::size_t i = 0; i < table.probabilities.size(); i += width) {
      if (!std::isnan(table.probabilities[i])) continue;
      if (fallback.empty()) refuse_row(node, table, i / width, "no row");
      std::copy(fallback.begin(), fallback.end(), &table.probabilities[i]);
    }
  }

  std::vector<double> read_numbers(std::size_t count) {
    std::vector<double> numbers;
    numbers.reserve(count);
    while (!tokens_.accept(";")) numbers.push_back(parse_probability(tokens_.word()));
    require(numbers.size() == count, "there are ", numbers.size(), " numbers where ", count,
            " are needed");
    return numbers;
  }

  [[noreturn]] void refuse_row(std::size_t node, const dbn::Table& table, std::size_t row,
                               const char* fault) const {
    refuse("node ", in_quotes(flat_.nodes().name(node)), " has ", fault,
           dbn::detail::describe_row(flat_.nodes(), table.parents, row));
  }

  BifTokens tokens_;
  FlatNetwork& flat_;
};

}  // namespace sojourn::detail
