#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/flat_network.hpp>

namespace sojourn::detail {

/// The words and brackets of a BIF file. Commas and bars count as space, as comments do.
class BifTokens {
 public:
  explicit BifTokens(std::string_view content) : content_(content) { advance(); }

  [[nodiscard]] bool at_end() const { return start_ == content_.size(); }
  [[nodiscard]] std::string_view peek() const { return content_.substr(start_, end_ - start_); }

  /// Takes the next token if it is `token`, in any letter case.
  bool accept(std::string_view token) {
    if (peek().size() != token.size() || lower_case(peek()) != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_next(in_quotes(token));
  }

  /// A name or a number, without its quotes.
  std::string_view word() {
    std::string_view found = peek();
    if (at_end() || is_mark(found.front())) refuse_next("a name or a number");
    if (found.front() == '"') found = found.substr(1, found.size() - 2);
    advance();
    return trimmed(found);
  }

  /// A property is any text up to a semicolon.
  void skip_properties() {
    while (accept("property"))
      for (; !accept(";"); advance())
        if (at_end()) refuse_next("';'");
  }

  void skip_past(std::string_view token) {
    for (skip_properties(); !accept(token); skip_properties()) {
      if (at_end()) refuse_next(in_quotes(token));
      advance();
    }
  }

  [[noreturn]] void refuse_next(const std::string& wanted) {
    blamed_ = start_;
    refuse("expected ", wanted, ", but found ",
           at_end() ? "the end of the file" : in_quotes(peek()));
  }

  /// Where the last token that was taken begins, or one that was refused.
  [[nodiscard]] std::size_t blamed() const { return blamed_; }
  void blame(std::size_t offset) { blamed_ = offset; }

 private:
  static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == ',' || c == '|';
  }
  static bool is_mark(char c) {
    return c == '(' || c == ')' || c == '{' || c == '}' || c == '[' || c == ']' || c == ';';
  }

  [[nodiscard]] bool starts(std::size_t at, std::string_view with) const {
    return content_.substr(at).starts_with(with);
  }

  /// The offset after the next `closer`. One that never comes is left for the caller to stumble on.
  [[nodiscard]] std::size_t past(std::string_view closer, std::size_t from) const {
    const std::size_t found = content_.find(closer, from);
    return found == std::string_view::npos ? content_.size() : found + closer.size();
  }

  void advance() {
    blamed_ = std::exchange(start_, end_);
    while (!at_end()) {
      if (is_space(content_[start_]))
        ++start_;
      else if (starts(start_, "//"))
        start_ = std::min(content_.find_first_of("\r\n", start_), content_.size());
      else if (starts(start_, "/*"))
        start_ = past("*/", start_ + 2);
      else
        break;
    }
    end_ = std::min(start_ + 1, content_.size());
    if (at_end() || is_mark(content_[start_])) return;
    if (content_[start_] == '"')
      end_ = past("\"", end_);
    else
      while (end_ < content_.size() && !is_space(content_[end_]) && !is_mark(content_[end_]))
        ++end_;
  }

  std::string_view content_;
  std::size_t start_ = 0, end_ = 0, blamed_ = 0;
};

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
    const std::string_view name = tokens_.word();
    tokens_.expect("{");
    tokens_.skip_properties();
    for (const auto* token : {"type", "discrete", "["}) tokens_.expect(token);
    const std::string_view count = tokens_.word();
    for (const auto* token : {"]", "{"}) tokens_.expect(token);
    std::vector<std::string> states;
    while (!tokens_.accept("}")) states.emplace_back(tokens_.word());
    require(parse_number<std::size_t>(count) == states.size(), "node ", in_quotes(name),
            " is said to have ", in_quotes(count), " states, but lists ", states.size());
    flat_.declare(name, states);
    tokens_.accept(";");
    tokens_.skip_properties();
    tokens_.expect("}");
  }

  void read_table() {
    const dbn::Nodes& nodes = flat_.nodes();
    tokens_.expect("(");
    const std::size_t start = tokens_.blamed();
    const std::size_t node = nodes.index(tokens_.word());
    dbn::Table table;
    while (!tokens_.accept(")")) table.parents.push_back({.node = nodes.index(tokens_.word())});
    const std::size_t size = flat_.reserve(node, table.parents), width = nodes.state_count(node);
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
        tokens_.expect("(");
        const std::size_t row =
            dbn::detail::row_index(nodes, table, [&](const dbn::Parent& parent) {
              return nodes.state_index(parent.node, tokens_.word());
            });
        tokens_.expect(")");
        for (std::size_t state = 0; const double value : read_numbers(width))
          set(row, state++, value);
      }
    }
    tokens_.blame(start);
    fill_gaps(node, table, fallback);
    flat_.define(node, std::move(table));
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
