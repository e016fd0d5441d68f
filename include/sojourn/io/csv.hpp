#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/detail/csv/csv_fields.hpp>
#include <sojourn/io/detail/csv/csv_layout.hpp>
#include <sojourn/io/detail/csv/csv_records.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/stats/record_source.hpp>

namespace sojourn {

struct CsvOptions {
  /// Names that the header is likely to hold, which tell it from any titles above it.
  std::vector<std::string> expected{};
};

/// What a column may hold besides ordinary values.
struct Allow {
  bool missing = false;
  bool infinite = false;
  bool case_variants = false;  ///< Names such as "Aa" and "aa", as distinct categories.
};

/// The cells of a CSV file, as text without quotes or padding, in Unicode's composed form. Rows and
/// columns count from 0. `io/columns.hpp` reads whole columns as numbers, flags or categories.
class Csv {
 public:
  /// `source` names the text in messages.
  Csv(std::string content, std::string source, const CsvOptions& options = {})
      : source_(std::move(source)), fields_(normalised(std::move(content))) {
    std::string_view rest = without_bom(fields_.text());
    require<LimitError>(rest.size() <= largest_file, source_, ": the text is past the size limit");
    if (const std::size_t nul = rest.find('\0'); nul != std::string_view::npos)
      refuse(at_line(1 + to_size(std::ranges::count(rest.substr(0, nul), '\n'))),
             ": there is a NUL byte, as in UTF-16 or a workbook; save the file as CSV in UTF-8");
    const detail::CsvLayout layout = detail::find_layout(rest, options.expected);
    require(layout.header.used > 0, source_, ": the file is empty");
    rest.remove_prefix(to_size(layout.header.start - rest.data()));
    store_records(rest, layout);
    require(rows() > 0, at_line(lines_[0]), ": there are no rows below the header");
    find_columns();
    refuse_totals();
    find_decimal_marks(layout.separator);
  }

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] Index rows() const { return std::ssize(lines_) - 1; }
  [[nodiscard]] Index columns() const { return std::ssize(columns_); }
  [[nodiscard]] const std::string& name(Index column) const {
    return columns_[to_size(column)].name;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(columns_.size());
    for (const Column& column : columns_) all.push_back(column.name);
    return all;
  }

  /// The column called `wanted`, whatever the letter case unless an exact match decides.
  [[nodiscard]] std::optional<Index> find(std::string_view wanted) const {
    std::vector<Index> exact, loose;
    const std::string composed = normalised(std::string(wanted)), lower = lower_case(composed);
    for (Index j = 0; j < columns(); ++j)
      if (columns_[to_size(j)].lower_name == lower)
        (name(j) == composed ? exact : loose).push_back(j);
    const auto& found = exact.empty() ? loose : exact;
    if (found.size() > 1)
      refuse(at_line(lines_[0]), ": two columns are called ", in_quotes(wanted));
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  /// As `find`, but if there is none the error lists the columns, and ends with `advice`.
  [[nodiscard]] Index column(std::string_view wanted, std::string_view advice = {}) const {
    if (const auto found = find(wanted)) return *found;
    std::string list;
    for (Index j = 0; j < std::min<Index>(columns(), 20); ++j)
      list += (j > 0 ? ", " : "") + in_quotes(name(j));
    refuse(at_line(lines_[0]), ": there is no column ", in_quotes(wanted), " among ", list,
           columns() > 20 ? ", ..." : "", advice.empty() ? "" : "; ", advice);
  }

  [[nodiscard]] std::string_view cell(Index row, Index column) const {
    return field(row + 1, columns_[to_size(column)].field);
  }

  /// Row names are a first column without a name, as R and pandas write. It is not a column here.
  [[nodiscard]] bool has_row_names() const { return has_row_names_; }
  [[nodiscard]] std::string_view row_name(Index row) const { return field(row + 1, 0); }

  /// The cell as a number. A missing one, where allowed, is `undefined`.
  [[nodiscard]] double number(Index row, Index column, Allow allow = {}) const {
    const std::string_view written = cell(row, column);
    const char usual = columns_[to_size(column)].decimal_mark;
    const double value = detail::decimal_value(written, usual == ',' ? ',' : '.');
    const char mark = detail::doubtful_mark(written);
    if (!std::isfinite(value) || (mark != 0 && mark != usual))
      check_unusual(value, row, column, allow);
    return value;
  }

  [[nodiscard]] std::size_t line(Index row) const { return lines_[to_size(row + 1)]; }

  /// "file, line 12", to start a message. Row -1 is the header.
  [[nodiscard]] std::string place(Index row) const { return at_line(line(row)); }

  /// "file, lines 3, 7 and 12": the first few of some rows.
  [[nodiscard]] std::string places(std::span<const Index> rows) const {
    std::vector<Index> lines;
    for (const Index row : rows) lines.push_back(to_index(line(row)));
    return source_ + ", " + numbered("line", std::move(lines));
  }

  /// "file, line 12, column 'age'".
  [[nodiscard]] std::string place(Index row, Index column) const {
    return place(row) + ", column " + in_quotes(name(column));
  }

 private:
  struct Column {
    std::string name;
    std::size_t field;
    std::string lower_name = lower_case(name);
    char decimal_mark = '.';  ///< 0 if the file leaves it in doubt.
  };

  [[nodiscard]] std::string at_line(std::size_t line) const {
    return text(source_, ", line ", line);
  }

  [[nodiscard]] std::string_view field(Index record, std::size_t position) const {
    return fields_[to_size(record) * width_ + position];
  }

  /// Refuses a number that is missing, infinite or in doubt, unless that is allowed.
  void check_unusual(double value, Index row, Index column, Allow allow) const {
    const std::string_view written = cell(row, column);
    if (std::isfinite(value))
      refuse(place(row, column), ": in ", in_quotes(written), " the '",
             detail::doubtful_mark(written),
             "' may mark decimals or thousands; use one decimal mark throughout, and none for "
             "thousands");
    if (std::isinf(value)) {
      if (!allow.infinite) refuse(place(row, column), ": the value is infinite");
    } else if (!is_missing(written)) {
      refuse(place(row, column), ": ", in_quotes(written), " is not a number",
             detail::is_bound(written) ? "; put a value in place of each limit of detection"
             : allow.missing && may_be_missing(written) ? "; if it means missing, write NA"
                                                        : "");
    } else if (!allow.missing) {
      refuse(place(row, column), ": the value is missing");
    }
  }

  void store_records(std::string_view rest, const detail::CsvLayout& layout) {
    require<LimitError>(layout.header.fields.size() <= detail::most_csv_columns,
                        at_line(layout.header.line), ": there are more columns than the limit of ",
                        detail::most_csv_columns);
    const std::size_t shift = layout.short_header ? 1 : 0;
    width_ = layout.header.used + shift;
    if (layout.short_header) fields_.add_empty();

    detail::CsvScanner scanner(rest, layout.separator, layout.header.line);
    for (detail::CsvRecord record; scanner.read(record);) {
      const std::size_t count = lines_.empty() ? width_ - shift : width_;
      if (record.bad_quote > 0)
        refuse(at_line(record.line), ", column ", record.bad_quote,
               ": a quote opens the field but does not close it");
      if (record.used == 1 && record.fields[0].starts_with("```"))
        refuse(at_line(record.line), ": there is a Markdown fence; remove it");
      if (record.fields.size() < count)
        refuse(at_line(record.line), ": the row has fields for ", record.fields.size(), " of the ",
               count, " columns named on line ", layout.header.line);
      if (record.used > count)
        refuse(at_line(record.line), ": the row has more fields than the ", count,
               " columns named on line ", layout.header.line,
               "; a separator within a value needs quotes");
      fields_.add({record.fields.data(), count});
      lines_.push_back(static_cast<std::uint32_t>(record.line));
      if (constexpr std::size_t sample = 100; lines_.size() == sample) {
        const std::size_t likely = sample * rest.size() / to_size(record.start - rest.data());
        lines_.reserve(likely + likely / 4);
        fields_.reserve(lines_.capacity() * width_);
      }
    }
  }

  void find_columns() {
    for (std::size_t j = 0; j < width_; ++j) {
      const std::string_view heading = field(0, j);
      bool filled = !heading.empty();
      for (Index i = 1; i <= rows() && !filled; ++i) filled = !field(i, j).empty();
      if (j == 0 && (heading.empty() || heading == "Unnamed: 0" || heading == "...1"))
        has_row_names_ = filled;
      else if (filled)
        columns_.push_back({heading.empty() ? text("column ", j + 1) : std::string(heading), j});
    }
  }

  /// A spreadsheet's last row of sums would otherwise pass for data.
  void refuse_totals() const {
    for (std::size_t j = 0; j < width_; ++j) {
      const std::string_view last = field(rows(), j);
      const std::string word = lower_case(last.substr(0, last.find(':')));
      if (word != "total" && word != "totals" && word != "grand total" && word != "sum") continue;
      bool known = find(last).has_value();
      for (Index i = 1; i < rows() && !known; ++i) known = field(i, j) == last;
      require(known, place(rows() - 1), ": ", in_quotes(last), " marks a row of totals; remove it");
    }
  }

  /// What "1,234" means is told by the column's other numbers, or else the file's,
  /// or its separator.
  void find_decimal_marks(char separator) {
    if (separator == ',') return;
    constexpr int point = 1, comma = 2;
    std::vector<int> seen(columns_.size());
    int anywhere = 0;
    const auto holds = [&](char c) { return fields_.from(width_).contains(c); };
    const int present = (holds('.') ? point : 0) | (holds(',') ? comma : 0);
    // If the file has only one of the marks, the first number that is beyond doubt settles all.
    for (Index i = 0; i < rows() && (present == point + comma || anywhere != present); ++i)
      for (Index j = 0; j < columns(); ++j) {
        const std::string_view written = cell(i, j);
        const auto mark =
            std::ranges::find_if(written, [](char c) { return c == '.' || c == ','; });
        const int kind = mark == written.end() ? 0 : *mark == '.' ? point : comma;
        if ((kind & ~seen[to_size(j)]) != 0 && detail::doubtful_mark(written) == 0 &&
            detail::parse_decimal(written))
          anywhere |= seen[to_size(j)] |= kind;
      }
    if (anywhere == 0) anywhere = separator == ';' ? comma : point;
    constexpr std::array marks{'\0', '.', ',', '\0'};
    for (std::size_t j = 0; j < seen.size(); ++j)
      columns_[j].decimal_mark = marks[to_size(seen[j] != 0 ? seen[j] : anywhere)];
  }

  std::string source_;
  detail::PackedFields fields_;       // record by record, the header first
  std::vector<std::uint32_t> lines_;  // of each record
  std::size_t width_ = 0;
  std::vector<Column> columns_;
  bool has_row_names_ = false;
};

[[nodiscard]] inline Csv read_csv(const std::filesystem::path& path,
                                  const CsvOptions& options = {}) {
  return {read_file(path), path.string(), options};
}

}  // namespace sojourn
