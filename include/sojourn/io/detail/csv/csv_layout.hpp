#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/csv/csv_records.hpp>
#include <sojourn/io/fields.hpp>

// Finding the separator and the header of CSV text.
namespace sojourn::detail {

/// How the first records of a file look when they are split at one separator.
struct CsvLayout {
  char separator = ',';
  CsvRecord header{};
  bool short_header = false;  ///< It has no field above the row names, as from R's write.table.
  std::size_t expected_names = 0;  ///< How many of them the header holds.
  std::size_t regular_rows = 0;  ///< How many records have the commonest length, if that is over 1.
};

[[nodiscard]] inline std::size_t count_names(const CsvRecord& record,
                                             const std::vector<std::string>& names) {
  return static_cast<std::size_t>(std::ranges::count_if(names, [&](const std::string& name) {
    return std::ranges::any_of(record.fields, [&](std::string_view field) {
      return !name.empty() && lower_case(unwrapped(field)) == lower_case(name);
    });
  }));
}

[[nodiscard]] inline bool holds_number(const CsvRecord& record) {
  return std::ranges::any_of(record.fields, [](std::string_view field) {
    return parse_decimal(unwrapped(field)).has_value();
  });
}

/// The first record that names nearly all of `width` columns, unless the next names them all.
/// Titles and rows of groups name fewer. The first column needs no name.
[[nodiscard]] inline auto first_full_record(const std::vector<CsvRecord>& records,
                                            std::size_t width) {
  const auto names = [](const CsvRecord& record) {
    return static_cast<std::size_t>(
        1 + std::count_if(record.fields.begin() + 1, record.fields.end(),
                          [](std::string_view field) { return !unwrapped(field).empty(); }));
  };
  const auto found = std::ranges::find_if(records, [&](const CsvRecord& record) {
    return names(record) >= std::min<std::size_t>(width, 2) &&
           names(record) + 1 + width / 5 >= width;
  });
  if (found == records.end()) return records.begin();
  const auto next = found + 1;
  const bool outdone = names(*found) < width && next != records.end() && names(*next) == width &&
                       !holds_number(*next);
  return outdone ? next : found;
}

[[nodiscard, gnu::cold]] inline CsvLayout try_separator(std::string_view text, char separator,
                                                        const std::vector<std::string>& expected) {
  std::vector<CsvRecord> records;
  CsvScanner scanner(text, separator);
  for (CsvRecord record; records.size() < 60 && scanner.read(record);) records.push_back(record);
  CsvLayout layout{.separator = separator};
  if (records.empty()) return layout;

  std::size_t length = 0, rows = 0, width = 0;
  for (const auto& record : records) {
    const std::size_t fields = record.fields.size();
    std::size_t alike = 0;
    for (const auto& other : records) alike += other.fields.size() == fields ? 1 : 0;
    if (alike > rows || (alike == rows && fields > length)) length = fields;
    rows = std::max(rows, alike);
  }
  for (const auto& record : records)
    if (record.fields.size() == length) width = std::max(width, record.used);
  layout.regular_rows = length > 1 ? rows : 0;

  auto header = first_full_record(records, width);
  layout.expected_names = count_names(*header, expected);
  for (auto record = records.begin(); record != records.end(); ++record) {
    const std::size_t names = holds_number(*record) ? 0 : count_names(*record, expected);
    if (names > layout.expected_names) header = record;
    layout.expected_names = std::max(layout.expected_names, names);
  }
  // Between commas, one field too many is more likely a decimal comma, unless it is quoted.
  layout.short_header = header->fields.size() + 1 == width && header + 1 != records.end() &&
                        (separator != ',' || header[1].fields[0].starts_with('"'));
  layout.header = *header;
  return layout;
}

/// The separator whose header holds the most expected names, or else that gives the most regular
/// rows. Commas lose a tie, since they also serve as decimal marks.
[[nodiscard]] inline CsvLayout find_layout(std::string_view text,
                                           const std::vector<std::string>& expected) {
  CsvLayout best = try_separator(text, '\t', expected);
  const auto score = [](const CsvLayout& layout) {
    const bool splits = layout.header.fields.size() > 1;
    return std::pair(layout.expected_names, splits ? layout.regular_rows : 0);
  };
  for (const char separator : {';', ',', '|'})
    if (CsvLayout layout = try_separator(text, separator, expected); score(layout) > score(best))
      best = std::move(layout);
  // Spaces, which R's write.table puts between fields, are also common within them.
  CsvLayout spaced = try_separator(text, ' ', expected);
  const bool mends_quotes = best.header.bad_quote > 0 && spaced.header.bad_quote == 0;
  const bool splits_better =
      spaced.regular_rows > 1 && score(spaced) > score(best) &&
      (best.header.fields.size() < 2 || spaced.expected_names > best.expected_names);
  return mends_quotes || splits_better ? spaced : best;
}

}  // namespace sojourn::detail
