#pragma once
#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>

// The envelope that every saved model shares: {"format": ..., "version": ..., ...}.
namespace sojourn {

inline constexpr std::size_t largest_model_file = 100'000'000;  ///< In bytes.
inline constexpr std::size_t deepest_model_nesting = 32, most_model_values = 5'000'000;

struct ModelFormat {
  std::string_view name;  ///< Such as "sojourn.flowgraph".
  int version = 1;        ///< The newest that this library knows.
};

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
    if (fence || comment || (values_ == 0 && rest.find('{') != std::string_view::npos))
      refuse(source_, ", line ", 1 + std::count(before.begin(), before.end(), '\n'), ": there is ",
             fence     ? "a Markdown fence"
             : comment ? "a comment"
                       : "text before the opening '{'",
             "; remove it, since a model file holds JSON alone");
    const std::string_view message = error.what();  // "[json.exception...] parse error at line..."
    refuse(source_, ": ", plot::shortened(message.substr(message.find(' ') + 1), 240));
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

}  // namespace detail

/// Whether `content` is meant for a model file, and so is no table: it starts as one does, or it
/// names a model's format below some other text.
[[nodiscard]] inline bool is_model_text(std::string_view content) {
  if (trimmed(without_bom(content)).starts_with('{')) return true;
  if (content.substr(0, 65'536).find('{') == std::string_view::npos) return false;
  constexpr std::string_view key = R"("format")";
  for (std::size_t at = 0; (at = content.find(key, at)) != std::string_view::npos;) {
    at += key.size();
    const std::string_view rest = trimmed(content.substr(at, 100));
    if (rest.starts_with(':') && trimmed(rest.substr(1)).starts_with("\"sojourn.")) return true;
  }
  return false;
}

/// A parsed model file whose format and version are known. Its nodes live as long as it does.
class ModelFile {
 public:
  ModelFile(std::string_view content, std::string source, const ModelFormat& format)
      : source_(std::move(source)) {
    require<LimitError>(content.size() <= largest_model_file, source_,
                        ": a model file may hold at most ", largest_model_file / 1'000'000, " MB");
    detail::JsonChecker checker(content, source_);
    Json::sax_parse(content.data(), content.data() + content.size(), &checker);
    json_ = Json::parse(content.data(), content.data() + content.size());
    const std::string found = root()["format"].string();
    require(found == format.name, source_, ": the format is ", in_quotes(found), ", not '",
            format.name, "'");
    require(version() >= 1, source_, ": there is no version ", version());
    require(version() <= format.version, source_, ": version ", version(),
            " was written by a newer sojourn; this one reads up to version ", format.version);
  }

  [[nodiscard]] JsonNode root() const { return {json_, source_}; }
  [[nodiscard]] int version() const { return root()["version"].integer(); }

 private:
  std::string source_;
  Json json_;
};

[[nodiscard]] inline ModelFile read_model_file(const std::filesystem::path& path,
                                               const ModelFormat& format) {
  return {read_file(path, largest_model_file), path.string(), format};
}

/// The text of a model file that holds the members of `body`.
[[nodiscard]] inline std::string model_text(const ModelFormat& format, Json body) {
  body["format"] = format.name;
  body["version"] = format.version;
  return json_text(std::move(body), 2);
}

}  // namespace sojourn
