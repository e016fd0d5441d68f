#pragma once
#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/json.hpp>

namespace sojourn {

inline constexpr std::size_t deepest_model_nesting = 32, most_model_values = 5'000'000;

namespace detail {

/// Refuses bad syntax, repeated keys, and too deep or too many values before any is built.
class JsonChecker : public nlohmann::json_sax<Json> {
 public:
  JsonChecker(std::string_view content, std::string_view source)
      : content_(content), source_(source) {}

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(std::size_t) override {
    require<LimitError>(keys_.size() < deepest_model_nesting, source_,
                        ": the JSON is nested deeper than the limit of ", deepest_model_nesting);
    keys_.emplace_back();
    return count();
  }
  bool end_object() override {
    keys_.pop_back();
    return true;
  }
  bool key(string_t& key) override {
    if (!keys_.back().insert(key).second)
      refuse(source_, ": the key ", in_quotes(key), " appears twice in one object");
    return true;
  }
  bool parse_error(std::size_t read, const std::string&, const Json::exception& error) override {
    const std::string_view before = content_.substr(0, read - 1);
    const std::string_view rest = content_.substr(before.size());
    const bool fence = rest.starts_with("```") || rest.starts_with("~~~");
    const bool comment = rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#');
    if (fence || comment || (values_ == 0 && rest.contains('{')))
      refuse(source_, ", line ", 1 + std::ranges::count(before, '\n'), ": there is ",
             fence     ? "a Markdown fence"
             : comment ? "a comment"
                       : "text before the opening '{'",
             "; remove it, since a model file holds JSON alone");
    const std::string_view message = error.what();  // "[json.exception...] parse error at line..."
    refuse(source_, ": ", shortened(message.substr(message.find(' ') + 1), 240));
  }

 private:
  bool count() {
    require<LimitError>(++values_ <= most_model_values, source_,
                        ": the JSON holds more values than the limit of ", most_model_values);
    return true;
  }

  std::size_t values_ = 0;
  std::string_view content_, source_;
  std::vector<std::set<std::string>> keys_;
};

/// Puts every text and key in Unicode's composed form.
inline void normalise_texts(Json& json) {
  if (json.is_string()) json = normalised(json.get<std::string>());
  if (json.is_object()) {
    Json renamed = Json::object();
    for (const auto& item : json.items()) renamed[normalised(item.key())] = std::move(item.value());
    json = std::move(renamed);
  }
  if (json.is_structured())
    for (Json& item : json) normalise_texts(item);
}

}  // namespace detail

}  // namespace sojourn
