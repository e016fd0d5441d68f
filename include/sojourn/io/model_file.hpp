#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/io/detail/json_checker.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>

// The envelope that every saved model shares: {"format": ..., "version": ..., ...}.
namespace sojourn {

inline constexpr std::size_t largest_model_file = 100'000'000;  ///< In bytes.

struct ModelFormat {
  std::string_view name;  ///< Such as "sojourn.flowgraph".
  int version = 1;        ///< The newest that this library knows.
};

/// Whether `content` is meant for a model file, and so is no table: it starts as one does, or it
/// names a model's format below some other text.
[[nodiscard]] inline bool is_model_text(std::string_view content) {
  if (trimmed(without_bom(content)).starts_with('{')) return true;
  if (!content.substr(0, 65'536).contains('{')) return false;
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
    detail::normalise_texts(json_);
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
