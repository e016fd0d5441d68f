#pragma once
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <sojourn/core/detail/reserve.hpp>
#include <sojourn/core/error.hpp>

namespace sojourn {

inline constexpr std::size_t largest_file = 2'000'000'000;  ///< In bytes.

/// The bytes of a file or a pipe.
[[nodiscard]] inline std::string read_file(const std::filesystem::path& path,
                                           std::size_t limit = largest_file) {
  const auto check_size = [&](std::size_t size) {
    require<LimitError>(size <= limit, path.string(), ": the file is larger than the limit of ",
                        limit / 1'000'000, " MB");
  };
  std::ifstream file(path, std::ios::binary);
  std::error_code no_size;
  std::string bytes;
  if (const auto size = file ? std::filesystem::file_size(path, no_size) : 0; !no_size) {
    check_size(size);
    detail::reserve_large(bytes, size);
  }
  for (std::array<char, 65'536> block; file;) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    check_size(bytes.size());
  }
  if (!file.eof())
    refuse(path.string(), ": cannot be read: ", std::generic_category().message(errno));
  return bytes;
}

struct OutputFile {
  std::filesystem::path path;
  std::string content;
};

/// Refuses outputs that cannot be written, or that would replace an input or one another.
inline void check_outputs(const std::vector<std::filesystem::path>& outputs,
                          const std::vector<std::filesystem::path>& inputs = {}) {
  namespace fs = std::filesystem;
  std::vector<fs::path> earlier;
  for (const fs::path& path : outputs) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_other(status)) continue;  // a device or a pipe
    const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
    const auto check = [&](bool condition, std::string_view cause) {
      require(condition, path.string(), ": cannot be written: ", cause);
    };
    check(!error, error.message());
    check(!fs::is_directory(status) && target.has_filename(), "it is a folder");
    check(fs::is_directory(target.parent_path(), error), "its folder does not exist");
    check(!fs::exists(status) || (status.permissions() & fs::perms::owner_write) != fs::perms::none,
          "it is read-only");
    for (const auto& input : inputs)
      check(!fs::equivalent(input, path, error), "it is an input of this run");
    for (const auto& other : earlier) check(other != target, "it is named for two outputs");
    earlier.push_back(target);
  }
}

namespace detail {

/// A file written in full beside its target, which it replaces only on `commit`.
class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
  }

  void write(const OutputFile& output) {
    const auto status = std::filesystem::status(output.path);
    std::FILE* file = nullptr;
    if (std::filesystem::is_other(status)) {
      file = std::fopen(output.path.string().c_str(), "ab");
    } else {
      target_ = std::filesystem::weakly_canonical(output.path);
      file = create();
      if (file != nullptr && exists(status))
        std::filesystem::permissions(draft_, status.permissions());
    }
    const std::string& bytes = output.content;
    bool written =
        file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (file != nullptr) written &= std::fclose(file) == 0;
    if (!written)
      refuse(output.path.string(), ": cannot be written: ", std::generic_category().message(errno));
  }

  void commit() {
    if (!draft_.empty()) std::filesystem::rename(draft_, target_);
    draft_.clear();
  }

 private:
  std::FILE* create() {
    for (int attempt = 0;; ++attempt) {
      const auto name = target_.parent_path() / text(".sojourn-", attempt, ".part");
      std::FILE* file = std::fopen(name.string().c_str(), "wbx");
      if (file != nullptr) draft_ = name;
      if (file != nullptr || errno != EEXIST) return file;
    }
  }

  std::filesystem::path target_, draft_;
};

}  // namespace detail

/// Writes all the files, or leaves every existing one as it was.
inline void write_files(const std::vector<OutputFile>& files,
                        const std::vector<std::filesystem::path>& inputs = {}) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(files.size());
  for (const auto& file : files) paths.push_back(file.path);
  check_outputs(paths, inputs);
  std::vector<detail::Draft> drafts(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) drafts[i].write(files[i]);
  for (auto& draft : drafts) draft.commit();
}

inline void write_file(const std::filesystem::path& path, std::string content) {
  write_files({{.path = path, .content = std::move(content)}});
}

}  // namespace sojourn
