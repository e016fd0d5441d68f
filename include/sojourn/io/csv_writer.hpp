#pragma once
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/io/fields.hpp>

namespace sojourn {

/// A value as CSV writes it. Numbers are exact, and an undefined one is empty.
struct CsvField {
  std::string written;

  CsvField(std::integral auto count) : written(std::to_string(count)) {}
  CsvField(double value) {
    std::array<char, 32> digits{};
    if (!std::isnan(value))
      written.assign(digits.data(),
                     std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  }

  /// An apostrophe keeps a spreadsheet from running `=1+1`. The reader takes it off again.
  CsvField(std::string_view words) {
    const bool formula = detail::starts_formula(words);
    const bool quoted = formula || words.find_first_of(",;|\"\t\r\n") != std::string_view::npos;
    written = formula ? "\"'" : quoted ? "\"" : "";
    for (const char c : words) written.append(c == '"' ? 2 : 1, c);
    if (quoted) written += '"';
  }
  CsvField(const std::string& words) : CsvField(std::string_view(words)) {}
  CsvField(const char* words) : CsvField(std::string_view(words)) {}
};

/// Builds CSV text row by row.
class CsvWriter {
 public:
  explicit CsvWriter(const std::vector<std::string>& header) {
    add({header.begin(), header.end()});
  }

  void add(const std::vector<CsvField>& row) {
    for (const auto& field : row)
      text_.append(&field == row.data() ? "" : ",").append(field.written);
    text_ += '\n';
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace sojourn
