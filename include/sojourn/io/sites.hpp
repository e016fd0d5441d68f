#pragma once
#include <filesystem>
#include <string>

#include <sojourn/io/columns.hpp>
#include <sojourn/markov/sites.hpp>

namespace sojourn {

/// Where the shares for all primaries together come from.
enum class GenericSource {
  column,       ///< The column that is named.
  all_columns,  ///< The sum of the numeric columns, each one cancer's counts, but for row numbers.
  even,         ///< Equal shares for the target's sites, where nothing else is known.
};

struct SitesOptions {
  std::string site = "site";  ///< Row names serve if there is no such column.
  std::string target{};
  std::string generic{};
  GenericSource generic_source = GenericSource::column;
};

namespace detail {

[[nodiscard]] inline Vector<> site_column(const Csv& csv, Index column) {
  Vector<> values = numbers(csv, column);
  for (Index row = 0; row < csv.rows(); ++row)
    if (values[row] < 0)
      refuse(csv.place(row, column), ": ", values[row], " is not a count or a share");
  return values;
}

/// Whether a column counts up by one from 0 or 1, for too long to be chance.
[[nodiscard]] inline bool numbers_rows(const Vector<>& values) {
  for (Index row = 1; row < values.size(); ++row)
    if (values[row] != values[row - 1] + 1) return false;
  return values.size() > 3 && values[0] <= 1;
}

/// Adds up the columns of numbers. One with any number is such a column, and its text is a fault.
inline void sum_columns(const Csv& csv, Index site, Index target, SiteCounts& table) {
  const auto is_whole = [](const Array<>& values) { return (values == values.round()).all(); };
  table.generic.setZero(csv.rows());
  for (Index j = 0; j < csv.columns(); ++j) {
    bool has_number = false;
    for (Index row = 0; row < csv.rows() && !has_number; ++row)
      has_number = parse_decimal(csv.cell(row, j)).has_value();
    if (j == site || !has_number) continue;
    const Vector<> counts = site_column(csv, j);
    if (j != target && numbers_rows(counts)) continue;
    require(is_whole(counts) == is_whole(table.target) || (is_whole(counts) && counts.sum() <= 1),
            csv.place(-1, j), ": this and ", in_quotes(csv.name(target)),
            " cannot be added up, since only one holds whole counts; name the generic column");
    table.generic += counts;
    table.summed.add(csv.name(j));
  }
}

}  // namespace detail

/// One row for each site, with counts or shares.
[[nodiscard]] inline SiteCounts read_sites(const Csv& csv, const SitesOptions& options) {
  require(options.generic.empty() || options.generic_source == GenericSource::column,
          "the generic shares come from the column ", in_quotes(options.generic),
          " or from another source, not both");
  const bool by_row_name = !csv.find(options.site) && csv.has_row_names() &&
                           !parse_number(csv.row_name(0)) && options.site == "site";
  const Index site = by_row_name ? -1 : csv.column(options.site, "name the column of sites");
  SiteCounts table;
  NameReader names(csv);
  for (Index row = 0; row < csv.rows(); ++row) {
    const std::string_view name =
        by_row_name ? csv.row_name(row) : std::string_view(names.names()[names.read(row, site)]);
    if (name.empty() || !is_utf8(name))
      refuse(csv.place(row), ": the site's name is ", name.empty() ? "missing" : "not UTF-8");
    if (const Index first = table.sites.add(name); first != row)
      refuse(csv.place(row), ": the site ", in_quotes(name), " is also on line ", csv.line(first));
  }

  const Index target = csv.column(options.target);
  table.target = detail::site_column(csv, target);
  if (options.generic_source == GenericSource::column) {
    table.generic = detail::site_column(csv, csv.column(options.generic));
  } else if (options.generic_source == GenericSource::even) {
    table.generic = (table.target.array() > 0).cast<double>();
  } else {
    detail::sum_columns(csv, site, target, table);
  }
  return table;
}

[[nodiscard]] inline SiteCounts read_sites(const std::filesystem::path& path,
                                           const SitesOptions& options) {
  return read_sites(read_csv(path, {.expected = {options.site, options.target}}), options);
}

}  // namespace sojourn
