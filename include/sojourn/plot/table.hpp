#pragma once
#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/plot/text.hpp>

namespace sojourn::plot {

/// One entry of a table: text, a count, or a number to four significant digits.
struct Cell {
  std::string text;

  Cell(std::string_view words) : text(printable(words)) {}
  Cell(const std::string& words) : text(printable(words)) {}
  Cell(const char* words) : text(printable(words)) {}
  Cell(std::integral auto count) : text(std::to_string(count)) {}
  Cell(double value) : text(number(value)) {}
};

/// A table for people to read, in a report or on a terminal. Rows may be shorter than the header.
struct Table {
  std::vector<std::string> header{};
  std::vector<std::vector<Cell>> rows{};

  void add(std::vector<Cell> row) { rows.push_back(std::move(row)); }
};

/// The columns that a text fills on a terminal.
using TextWidth = std::size_t (*)(std::string_view);

namespace detail {

struct TableColumn {
  std::size_t width = 0;
  std::size_t numbers = 0;
  std::size_t words = 0;

  /// Then it is set flush right, with any "not reached" among its numbers.
  [[nodiscard]] bool is_numeric() const { return words == 0 || numbers > words; }
};

[[nodiscard]] inline std::vector<TableColumn> measure_columns(const Table& table,
                                                              TextWidth width = length) {
  std::vector<TableColumn> columns;
  columns.reserve(table.header.size());
  for (const auto& name : table.header) columns.push_back({.width = width(printable(name))});
  for (const auto& row : table.rows) {
    columns.resize(std::max(columns.size(), row.size()));
    for (auto column = columns.begin(); const auto& [text] : row) {
      column->width = std::max(column->width, width(text));
      if (text.find_first_of("0123456789+-<>") == 0 || text == "inf")
        ++column->numbers;
      else if (!text.empty() && text != "NA")
        ++column->words;
      ++column;
    }
  }
  return columns;
}

}  // namespace detail

/// The table as aligned lines of plain text. Each character is taken to fill one column, unless
/// `width` knows better, as `display_width` in `io/unicode.hpp` does.
[[nodiscard]] inline std::string to_text(const Table& table, TextWidth width = length) {
  const auto columns = detail::measure_columns(table, width);
  std::string lines;
  const auto write = [&](const std::vector<Cell>& row) {
    std::string line;
    for (auto column = columns.begin(); const auto& [text] : row) {
      const std::string gap(column->width - width(text), ' ');
      line += (column++->is_numeric() ? gap + text : text + gap) + "  ";
    }
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  };
  if (!table.header.empty()) write({table.header.begin(), table.header.end()});
  for (const auto& row : table.rows) write(row);
  return lines;
}

/// The table as an HTML element.
[[nodiscard]] inline std::string to_html(const Table& table, std::string_view caption = {}) {
  const auto columns = detail::measure_columns(table);
  std::string html = "<table>\n";
  const auto write = [&](const std::vector<Cell>& row, const std::string& tag) {
    html += "<tr>";
    for (auto column = columns.begin(); const auto& [text] : row) {
      html.append("<").append(tag).append(column++->is_numeric() ? " class=\"number\">" : ">");
      html.append(escape(text)).append("</").append(tag).append(">");
    }
    html += "</tr>\n";
  };
  if (!caption.empty()) html += "<caption>" + escape(caption) + "</caption>\n";
  if (!table.header.empty()) {
    html += "<thead>";
    write({table.header.begin(), table.header.end()}, "th");
    html += "</thead>\n";
  }
  for (const auto& row : table.rows) write(row, "td");
  return html + "</table>\n";
}

}  // namespace sojourn::plot
