#pragma once
#include <array>
#include <cstddef>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/dbn/network.hpp>
#include <sojourn/io/fields.hpp>

// The pieces of a saved network. What XMLBIF has no element for goes in properties, such as
// "sojourn.cuts 1 3", which other programs pass over.
namespace sojourn::detail {

/// The words for each `dbn::Form`.
inline constexpr std::array<std::string_view, 3> form_words{"logistic", "noisy_max", "noisy_min"};

/// A name as the text of an XML element.
[[nodiscard]] inline std::string xml_element(std::string_view tag, const std::string& name) {
  require(detail::printable(name) == name, "the name ", in_quotes(name),
          " cannot be saved: it is not printable text in UTF-8");
  return text("    <", tag, ">", detail::escape(name), "</", tag, ">\n");
}

/// One row on each line, in the fewest digits that read back exactly.
[[nodiscard]] inline std::string table_lines(std::span<const double> numbers, std::size_t width) {
  std::string lines;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    lines += std::format("{}{}", i % width == 0 ? "\n      " : " ", numbers[i]);
  return lines + "\n    ";
}

[[nodiscard]] inline std::string xml_property(std::string_view key, const std::string& value) {
  return text("    <PROPERTY>sojourn.", key, value, "</PROPERTY>\n");
}

/// Nothing, if the list is empty.
template <class Number>
[[nodiscard]] std::string list_property(std::string_view key, const std::vector<Number>& list) {
  std::string words;
  for (const Number number : list)
    words += ' ' + dbn::detail::exact_digits(static_cast<double>(number));
  return list.empty() ? "" : xml_property(key, words);
}

[[nodiscard]] inline std::string bins_properties(const dbn::Bins& bins) {
  const auto [least, mean, greatest] = bins.range;
  return list_property("cuts", bins.cuts) +
         (bins.range == LearnedRange()
              ? ""
              : list_property("range", std::vector{least, mean, greatest}));
}

/// A line for each term: its log-odds, and its factors by period and by parent. Nothing, if none.
[[nodiscard]] inline std::string products_property(const std::vector<dbn::ProductTerm>& products) {
  if (products.empty()) return "";
  std::vector<double> numbers;
  for (const dbn::ProductTerm& term : products)
    for (const auto* part : {&term.log_odds, &term.by_period, &term.by_parent})
      numbers.append_range(*part);
  return xml_property("products", table_lines(numbers, numbers.size() / products.size()));
}

/// The TABLE holds the first period. It is left out where it is large, and a formula gives it.
[[nodiscard]] inline std::string table_elements(const dbn::Table& table, std::size_t width) {
  constexpr std::size_t most_written_out = 100'000;
  const std::span<const double> all = table.probabilities;
  std::string xml;
  if (!table.formula || table.period_size() <= most_written_out)
    xml = "    <TABLE>" + table_lines(all.first(table.period_size()), width) + "</TABLE>\n";
  xml += list_property("changes", table.changes);
  if (!table.formula)
    return table.changes.empty()
               ? xml
               : xml + xml_property("tables", table_lines(all.subspan(table.period_size()), width));
  const auto lines = [&](const RowMatrix<>& rows) {
    return table_lines({rows.data(), to_size(rows.size())}, width);
  };
  const dbn::Formula& formula = *table.formula;
  return xml + xml_property("form", text(' ', form_words[static_cast<std::size_t>(formula.form)])) +
         xml_property("baseline", lines(formula.baseline)) +
         xml_property("effects", lines(formula.effects)) + products_property(formula.products) +
         list_property("absorbing", formula.absorbing);
}

/// Version 4 names an outcome. Version 3 has the properties above, version 2 all but the products,
/// and version 1 none of them.
[[nodiscard]] inline int format_version(const dbn::Network& network) {
  if (network.outcome()) return 4;
  bool is_plain = !network.slice_length() && network.changes().empty();
  for (const dbn::Slice slice : dbn::both_slices)
    for (std::size_t node = 0; node < network.tables()[slice].size(); ++node) {
      const auto& formula = network.table(slice, node).formula;
      if (formula && !formula->products.empty()) return 3;
      is_plain = is_plain && !formula && !network.nodes().is_binned(node);
    }
  return is_plain ? 1 : 2;
}

}  // namespace sojourn::detail
