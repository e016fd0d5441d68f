#pragma once
#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn::detail {

/// A list of names, read in two ways. The grammar parts them by any space. bnlearn parts them by
/// commas, and writes spaces within them without quotes.
struct BifNames {
  std::vector<std::string_view> words, phrases;

  /// The reading that gives so many names, or else the grammar's.
  [[nodiscard]] std::vector<std::string_view> of_count(std::size_t count) && {
    return std::move(phrases.size() == count ? phrases : words);
  }
};

/// The words and brackets of a BIF file. Commas and bars count as space, as comments do.
class BifTokens {
 public:
  explicit BifTokens(std::string_view content) : content_(content) { advance(); }

  [[nodiscard]] bool at_end() const { return start_ == content_.size(); }
  [[nodiscard]] std::string_view peek() const { return content_.substr(start_, end_ - start_); }

  /// Takes the next token if it is `token`, in any letter case.
  bool accept(std::string_view token) {
    if (!is_next(token)) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_next(in_quotes(token));
  }

  /// A name or a number, without its quotes.
  std::string_view word() {
    const std::string_view found = peek();
    if (at_end() || is_mark(found.front())) refuse_next("a name or a number");
    advance();
    return without_quotes(found);
  }

  /// Takes the names up to a closing bracket, and that bracket. They may hold other marks, as the
  /// intervals "[0_1.5]" and "_1.5_3]" of bnlearn do. Any of `separators` ends a phrase.
  BifNames names_before(char closer, std::string_view separators = ",") {
    constexpr std::size_t usual = 8;  // names in a list
    BifNames names;
    names.words.reserve(usual);
    names.phrases.reserve(usual);
    const std::size_t first = start_;
    for (std::size_t phrase = start_, last = start_; at_end() || content_[start_] != closer;) {
      if (at_end() || content_[start_] == '{' || content_[start_] == '}')
        refuse_next(in_quotes({&closer, 1}));
      if (content_[start_] != '"') end_ = end_of_name(closer);
      names.words.push_back(without_quotes(peek()));
      if (names.phrases.empty() || between(last, start_).find_first_of(separators) != npos) {
        phrase = start_;
        names.phrases.push_back(names.words.back());
      } else {
        names.phrases.back() = trimmed(between(phrase, end_));
      }
      last = end_;
      advance();
    }
    advance();
    blamed_ = first;
    return names;
  }

  /// A property is any text up to a semicolon, such as an address with "//" in it.
  void skip_properties() {
    while (is_next("property")) {
      while (end_ < content_.size() && content_[end_] != ';') {
        const char before = content_[end_ - 1];
        const bool opens = content_[end_] == '"' && (is_space(before) || before == '=');
        end_ = opens ? past("\"", end_ + 1) : end_ + 1;
      }
      advance();
      expect(";");
    }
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
  static constexpr std::size_t npos = std::string_view::npos;

  static std::string_view without_quotes(std::string_view word) {
    return trimmed(word.front() == '"' ? word.substr(1, word.size() - 2) : word);
  }
  static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == ',' || c == '|';
  }
  static bool is_mark(char c) {
    return c == '(' || c == ')' || c == '{' || c == '}' || c == '[' || c == ']' || c == ';';
  }

  [[nodiscard]] bool is_next(std::string_view token) const {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::ranges::equal(peek(), token, {}, lower);
  }

  [[nodiscard]] bool starts(std::size_t at, std::string_view with) const {
    return content_[at] == with.front() && content_.substr(at).starts_with(with);
  }

  [[nodiscard]] std::string_view between(std::size_t begin, std::size_t end) const {
    return content_.substr(begin, end - begin);
  }

  /// Space, a comment and the end of the file end any word.
  [[nodiscard]] bool ends_word(std::size_t at) const {
    return at == content_.size() || is_space(content_[at]) || starts(at, "//") || starts(at, "/*");
  }

  /// In a list, so does a brace; and the closer, unless the name itself has opened it.
  [[nodiscard]] std::size_t end_of_name(char closer) const {
    std::size_t at = start_;
    for (int open = 0; !ends_word(at); ++at) {
      const char c = content_[at];
      if (c == '{' || c == '}' || (c == closer && open == 0)) break;
      open += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    }
    return at;
  }

  /// The offset after the next `closer`. One that never comes is left for the caller to stumble on.
  [[nodiscard]] std::size_t past(std::string_view closer, std::size_t from) const {
    const std::size_t found = content_.find(closer, from);
    return found == npos ? content_.size() : found + closer.size();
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
      while (!ends_word(end_) && !is_mark(content_[end_])) ++end_;
  }

  std::string_view content_;
  std::size_t start_ = 0, end_ = 0, blamed_ = 0;
};

}  // namespace sojourn::detail
