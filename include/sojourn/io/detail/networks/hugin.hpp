#pragma once
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/networks/flat_network.hpp>
#include <sojourn/io/detail/networks/hugin_tokens.hpp>

namespace sojourn::detail {

/// Hugin's NET language, as Hugin, GeNIe, bnlearn and pyAgrum write it. Attributes that say how to
/// draw a node, or how to learn its table, are skipped.
class HuginReader {
 public:
  HuginReader(std::string_view content, FlatNetwork& flat) : tokens_(content), flat_(flat) {}

  [[nodiscard]] static bool recognises(std::string_view content) {
    constexpr std::array openers{"net", "class", "node", "discrete", "continuous", "potential"};
    return std::ranges::contains(openers, lower_case(HuginTokens(content).peek()));
  }

  /// Blocks may come in any order, so the potentials wait until all the nodes are known.
  void read() {
    const bool is_class = tokens_.accept("class");
    if (is_class) static_cast<void>(tokens_.heading());
    while (is_class ? !tokens_.accept('}') : !tokens_.at_end()) read_element(is_class);
    if (!tokens_.at_end()) tokens_.refuse_next("the end of the file, after one class");
    flat_.close();
    for (Potential& potential : potentials_) define(potential);
  }

  [[nodiscard]] std::size_t blamed() const { return tokens_.blamed(); }

 private:
  struct Potential {
    std::string heading;
    std::size_t place;
    std::optional<std::vector<double>> data{};
    bool has_expressions = false;
  };

  void read_element(bool in_class) {
    for (const char* kind :
         {"continuous", "decision", "utility", "function", "instance", "temporal"})
      if (tokens_.accept(kind)) refuse_kind(kind);
    const bool is_discrete = tokens_.accept("discrete");
    if (tokens_.accept("node")) {
      read_node();
    } else if (is_discrete) {
      tokens_.refuse_next("'node'");
    } else if (tokens_.accept("potential")) {
      read_potential();
    } else if (tokens_.accept("net")) {
      tokens_.expect('{');
      while (!tokens_.accept('}')) skip_attribute();
    } else if (in_class && !tokens_.at_end()) {
      skip_attribute();
    } else {
      tokens_.refuse_next(in_class ? "'}'" : "'node' or 'potential', as in a NET file");
    }
  }

  [[noreturn]] void refuse_kind(const char* kind) {
    tokens_.accept("node");
    refuse("the ", kind, " node ", in_quotes(tokens_.word()),
           " is not supported; only discrete chance nodes are");
  }

  void skip_attribute() {
    static_cast<void>(tokens_.word());
    static_cast<void>(tokens_.value());
  }

  std::vector<double> numbers() {
    std::vector<double> all;
    for (const std::string_view item : tokens_.value()) {
      tokens_.blame(tokens_.offset_of(item));
      all.push_back(parse_probability(item));
    }
    return all;
  }

  [[nodiscard]] static std::string unescaped(std::string_view item) {
    std::string plain;
    for (std::size_t i = 0; i < item.size(); ++i) {
      if (item.substr(i, 2) == "\\\"" || item.substr(i, 2) == "\\\\") ++i;
      plain += item[i];
    }
    return std::string(trimmed(plain));
  }

  void read_node() {
    const std::string name = tokens_.heading();
    const std::size_t place = tokens_.blamed();
    std::vector<std::string> states;
    std::vector<double> values;
    std::string subtype;
    while (!tokens_.accept('}')) {
      if (tokens_.accept("states")) {
        for (const std::string_view item : tokens_.value()) states.push_back(unescaped(item));
      } else if (tokens_.accept("state_values")) {
        values = numbers();
      } else if (tokens_.accept("subtype")) {
        for (const std::string_view item : tokens_.value()) subtype = lower_case(item);
      } else {
        skip_attribute();
      }
    }
    tokens_.blame(place);
    declare(name, std::move(states), subtype, values);
  }

  /// Only a labelled node needs to name its states. The intervals of a node become its bins.
  void declare(const std::string& name, std::vector<std::string> states, const std::string& subtype,
               const std::vector<double>& values) {
    dbn::Bins bins;
    std::vector<std::string> implied;
    if (subtype == "boolean") implied = {"false", "true"};
    if (subtype == "number")
      for (const double value : values) implied.push_back(text(value));
    if (subtype == "interval" && values.size() > 1) {
      for (std::size_t i = 1; i < values.size(); ++i)
        implied.push_back(text(values[i - 1], " - ", values[i]));
      bins.cuts.assign(values.begin() + 1, values.end() - 1);
      if (std::ranges::adjacent_find(values) != values.end()) bins = {};  // one is a single point
    }
    if (states.empty()) states.resize(implied.size());
    require(implied.empty() || implied.size() == states.size(), "node ", in_quotes(name), " lists ",
            states.size(), " states, but its subtype and values give ", implied.size());
    for (std::size_t i = 0; i < implied.size(); ++i)
      if (states[i].empty()) states[i] = implied[i];
    flat_.declare(name, states, std::move(bins));
  }

  void read_potential() {
    Potential potential{tokens_.heading(), tokens_.blamed()};
    while (!tokens_.accept('}')) {
      if (tokens_.accept("data")) {
        require(!potential.data, "this potential has its data twice");
        potential.data = numbers();
      } else if (tokens_.accept("model_data")) {
        potential.has_expressions = !tokens_.value().empty();
      } else {
        skip_attribute();
      }
    }
    potentials_.push_back(std::move(potential));
  }

  /// Spaces part the names, and may also lie within them. So each is the longest that is a node.
  [[nodiscard]] std::vector<dbn::Parent> nodes_in(std::string_view list) const {
    constexpr int most_words = 12;  // of one name
    const dbn::Nodes& nodes = flat_.nodes();
    std::vector<dbn::Parent> found;
    while (!(list = trimmed(list)).empty()) {
      std::size_t length = std::min(list.find(' '), list.size()), end = length;
      for (int words = 1; words < most_words && end < list.size(); ++words) {
        end = std::min(list.find(' ', end + 1), list.size());
        if (nodes.names().find(list.substr(0, end))) length = end;
      }
      found.push_back({.node = nodes.index(list.substr(0, length))});
      list.remove_prefix(length);
    }
    return found;
  }

  /// A potential without data has equal chances, as in Hugin.
  void define(Potential& potential) {
    tokens_.blame(potential.place);
    std::string_view family = potential.heading;
    require(family.size() > 1 && family.starts_with('(') && family.ends_with(')'),
            "a potential needs its nodes in brackets, as in (A | B C)");
    family = family.substr(1, family.size() - 2);
    const std::size_t bar = std::min(family.find('|'), family.size());
    const auto heads = nodes_in(family.substr(0, bar));
    require(heads.size() == 1, "a potential must be for one node, and not for ", heads.size());
    const std::size_t node = heads.front().node;
    dbn::Table table{.parents = nodes_in(family.substr(std::min(bar + 1, family.size())))};
    const std::size_t size = flat_.reserve(node, table);
    require(potential.data || !potential.has_expressions, "the table of ",
            in_quotes(flat_.nodes().name(node)),
            " is given by expressions alone, which are not supported; save it with its numbers");
    if (potential.data)
      table.probabilities = std::move(*potential.data);
    else
      table.probabilities.assign(size, 1 / static_cast<double>(flat_.nodes().state_count(node)));
    flat_.define(node, std::move(table));
  }

  HuginTokens tokens_;
  FlatNetwork& flat_;
  std::vector<Potential> potentials_;
};

}  // namespace sojourn::detail
