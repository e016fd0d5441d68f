#pragma once
#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn::detail {

/// The words, strings and brackets of a file in Hugin's NET language. A comment runs from % to the
/// end of its line.
class HuginTokens {
 public:
  explicit HuginTokens(std::string_view content) : content_(content) { skip_space(); }

  [[nodiscard]] bool at_end() const { return at_ == content_.size(); }

  /// The next word, which is empty before a mark.
  [[nodiscard]] std::string_view peek(std::string_view marks = "(){}=;\"") const {
    std::size_t end = at_;
    while (end < content_.size() && !is_space(content_[end]) && content_[end] != '%' &&
           !std::ranges::contains(marks, content_[end]))
      ++end;
    return content_.substr(at_, end - at_);
  }

  /// Takes the next word if it is `keyword`, in any letter case.
  bool accept(std::string_view keyword) {
    if (lower_case(peek()) != keyword) return false;
    take(peek().size());
    return true;
  }

  bool accept(char mark) {
    if (at_end() || content_[at_] != mark) return false;
    take(1);
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) refuse_next(in_quotes({&mark, 1}));
  }

  std::string_view word() {
    if (peek().empty()) refuse_next("a name");
    return take(peek().size());
  }

  /// Takes the opening brace of a block, and returns what stands before it, with single spaces.
  /// bnlearn writes names there as they are, with their spaces and brackets.
  std::string heading() {
    const std::size_t start = at_;
    std::string words;
    while (!accept('{')) {
      if (peek("{};").empty()) refuse_next("'{'");
      words.append(words.empty() ? "" : " ").append(take(peek("{};").size()));
    }
    blamed_ = start;
    return words;
  }

  /// Takes "= value;", and returns the value's items without their quotes. A value is one item, or
  /// a list in brackets, which may nest.
  std::vector<std::string_view> value() {
    expect('=');
    const std::size_t start = at_;
    std::vector<std::string_view> items;
    for (std::size_t depth = 0; depth > 0 || !accept(';');) {
      if (accept('('))
        ++depth;
      else if (depth > 0 && accept(')'))
        --depth;
      else
        items.push_back(item(depth > 0));
    }
    blamed_ = start;
    return items;
  }

  [[noreturn]] void refuse_next(const std::string& wanted) {
    blamed_ = at_;
    refuse("expected ", wanted, ", but found ",
           at_end() ? "the end of the file"
                    : in_quotes(content_.substr(at_, std::max<std::size_t>(peek().size(), 1))));
  }

  /// Where the last thing that was taken begins, or one that was refused.
  [[nodiscard]] std::size_t blamed() const { return blamed_; }
  void blame(std::size_t offset) { blamed_ = offset; }

  [[nodiscard]] std::size_t offset_of(std::string_view item) const {
    return to_size(item.data() - content_.data());
  }

 private:
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

  /// pyAgrum lists states without quotes, and they may hold marks, as "[0;1.5[" does.
  std::string_view item(bool in_list) {
    if (!at_end() && content_[at_] == '"') {
      std::size_t end = at_ + 1;
      while (end < content_.size() && content_[end] != '"') end += content_[end] == '\\' ? 2U : 1U;
      if (end >= content_.size()) refuse_next("a string that ends");
      return take(end + 1 - at_).substr(1, end - 1 - blamed_);
    }
    const std::string_view found = peek(in_list ? "(){}\"" : "(){}=;\"");
    if (found.empty() || found == ";") refuse_next(in_list ? "')'" : "';'");
    return take(found.size());
  }

  std::string_view take(std::size_t size) {
    blamed_ = at_;
    at_ += size;
    skip_space();
    return content_.substr(blamed_, size);
  }

  void skip_space() {
    while (!at_end() && (is_space(content_[at_]) || content_[at_] == '%'))
      at_ = content_[at_] == '%' ? std::min(content_.find_first_of("\r\n", at_), content_.size())
                                 : at_ + 1;
  }

  std::string_view content_;
  std::size_t at_ = 0, blamed_ = 0;
};

}  // namespace sojourn::detail
