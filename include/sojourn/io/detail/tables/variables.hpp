#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/data_table_options.hpp>
#include <sojourn/io/detail/biomarker_outcomes.hpp>
#include <sojourn/stats/learned_range.hpp>

// The columns of a table that become nodes.
namespace sojourn::detail {

/// Puts a variable's levels in a new order, in which `places` has the place of each.
inline void relabel(dbn::Variable& variable, Labels levels, const std::vector<Index>& places) {
  std::vector<std::uint8_t> codes(256, dbn::Variable::missing);
  for (std::size_t i = 0; i < places.size(); ++i) codes[i] = static_cast<std::uint8_t>(places[i]);
  std::ranges::transform(variable.codes, variable.codes.begin(),
                         [recoded = codes.data()](std::uint8_t code) { return recoded[code]; });
  variable.levels = std::move(levels);
}

/// A level such as "dead" may have been only in the rows after an exit.
inline void drop_unused_levels(dbn::Variable& variable) {
  Labels levels;
  std::vector<Index> places;
  for (Index code = 0; const std::string& level : variable.levels) {
    const bool is_used = std::ranges::contains(variable.codes, code++);
    places.push_back(is_used ? levels.add(level) : dbn::Variable::missing);
  }
  relabel(variable, std::move(levels), places);
}

class VariableReader {
 public:
  VariableReader(const Csv& csv, const std::vector<Index>& columns, const DataTableOptions& options)
      : csv_(&csv), columns_(columns), variables_(columns.size()), orders_(columns.size()) {
    for (std::size_t i = 0; i < columns.size(); ++i) variables_[i].name = csv.name(columns[i]);
    for (const std::string& name : options.categories) read_as_categories(place_of(name));
    for (const auto& [name, order] : options.order) {
      read_as_categories(place_of(name));
      orders_[place_of(name)] = order;
    }
  }

  [[nodiscard]] std::vector<dbn::Variable> read(std::vector<std::string>& warnings) && {
    std::vector<std::size_t> worded;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!variables_[i].codes.empty()) continue;
      if (!std::isnan(decimal_value(first_value(i))) && is_numeric(*csv_, columns_[i]))
        read_as_numbers(i, warnings);
      else
        worded.push_back(i);
    }
    read_words(worded, warnings);
    for (std::size_t i = 0; i < columns_.size(); ++i)
      if (!orders_[i].empty()) put_in_order(i);
    return std::move(variables_);
  }

 private:
  [[nodiscard]] std::size_t place_of(const std::string& name) const {
    const auto place = std::ranges::find(columns_, csv_->column(name));
    require(place != columns_.end(), csv_->place(-1, csv_->column(name)),
            ": the column is not a node, so it has no categories");
    return to_size(place - columns_.begin());
  }

  [[nodiscard]] std::string_view first_value(std::size_t i) const {
    for (Index row = 0; row < csv_->rows(); ++row)
      if (!is_missing(csv_->cell(row, columns_[i]))) return csv_->cell(row, columns_[i]);
    refuse(csv_->place(-1, columns_[i]), ": the column has no value; leave it out with --ignore");
  }

  void read_as_categories(std::size_t i) {
    static_cast<void>(first_value(i));
    Categories found = sorted_categories(*csv_, columns_[i], dbn::Variable::most_levels);
    variables_[i].levels = std::move(found.levels);
    variables_[i].codes.clear();
    for (const Index code : found.codes)
      variables_[i].codes.push_back(code < 0 ? dbn::Variable::missing
                                             : static_cast<std::uint8_t>(code));
  }

  void read_as_numbers(std::size_t i, std::vector<std::string>& warnings) {
    Vector<> values;
    try {
      values = numbers(*csv_, columns_[i], {.missing = true});
    } catch (const InputError& error) {
      refuse(error.what(), "; if the column holds categories, say so with --categories");
    }
    const LearnedRange range = learned_range(values);
    const auto stray = std::ranges::find_if(values, [&](double x) { return range.excludes(x); });
    if (stray != values.end())
      warnings.push_back(text(csv_->place(stray - values.begin(), columns_[i]), ": ", *stray,
                              " is far from the other values; if it means missing, write NA"));
    variables_[i] = dbn::Variable::of_numbers(variables_[i].name, {values.begin(), values.end()});
  }

  /// A block of rows at a time, which stays in the cache. A column with too many names stops early.
  void read_words(const std::vector<std::size_t>& worded, std::vector<std::string>& warnings) {
    constexpr Index block = 256;
    std::vector readers(worded.size(), NameReader(*csv_, {.missing = true}));
    for (const std::size_t i : worded) variables_[i].codes.resize(to_size(csv_->rows()));
    for (Index first = 0; first < csv_->rows(); first += block)
      for (std::size_t k = 0; k < worded.size(); ++k) {
        if (readers[k].names().size() > dbn::Variable::most_levels) continue;
        const Index column = columns_[worded[k]], end = std::min(first + block, csv_->rows());
        std::uint8_t* const codes = variables_[worded[k]].codes.data();
        for (Index row = first; row < end; ++row)  // a missing one wraps round to 255
          codes[row] = static_cast<std::uint8_t>(readers[k].read(row, column));
      }
    for (std::size_t k = 0; k < worded.size(); ++k)
      settle_words(worded[k], readers[k].names(), warnings);
  }

  void settle_words(std::size_t i, const Labels& names, std::vector<std::string>& warnings) {
    constexpr Index few = 12;  // more names may be numbers with a unit
    const auto is_number = [](const std::string& name) { return parse_decimal(name).has_value(); };
    if ((names.size() > few || std::ranges::any_of(names, is_number)) &&
        is_numeric(*csv_, columns_[i]))
      return read_as_numbers(i, warnings);
    require<LimitError>(
        names.size() <= dbn::Variable::most_levels &&
            (names.size() <= few || 2 * names.size() < csv_->rows()),
        csv_->place(-1, columns_[i]), ": the column has too many different texts ",
        "to be a node; give it a role such as --subject or --visit, or --ignore it");
    dbn::Variable& variable = variables_[i];
    variable.ordered = names.size() == 2 && parse_flag(names[0]) && parse_flag(names[1]) &&
                       parse_flag(names[0]) != parse_flag(names[1]);
    std::vector<std::string> sorted = names.names();
    std::ranges::sort(sorted, {}, [](const std::string& name) {
      return std::pair(parse_flag(name) != false, lower_case(name));
    });
    const Labels levels(sorted);
    std::vector<Index> places;
    for (const std::string& name : names) {
      places.push_back(levels.index(name));
      if (may_be_missing(name) && lower_case(name) != "none")
        warnings.push_back(text(csv_->place(-1, columns_[i]), ": ", in_quotes(name),
                                " is taken for a category; if it means missing, write NA"));
    }
    relabel(variable, levels, places);
  }

  void put_in_order(std::size_t i) {
    dbn::Variable& variable = variables_[i];
    std::vector<std::string> order = orders_[i];
    std::vector<Index> places;
    for (const std::string& level : variable.levels) {
      const auto place = std::ranges::find_if(
          order, [&](const std::string& given) { return same_code(given, level); });
      require(place != order.end(), csv_->place(-1, columns_[i]), ": the order leaves out ",
              in_quotes(level));
      places.push_back(place - order.begin());
      *place = level;
    }
    relabel(variable, Labels(order), places);
    variable.ordered = true;
  }

  const Csv* csv_;
  std::vector<Index> columns_;
  std::vector<dbn::Variable> variables_;
  std::vector<std::vector<std::string>> orders_;
};

}  // namespace sojourn::detail
