#pragma once
#include <array>
#include <cerrno>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/detail/draft.hpp>

namespace sojourn {

inline constexpr std::size_t largest_file = 2'000'000'000;  ///< In bytes.

/// The bytes of a file or a pipe.
[[nodiscard]] inline std::string read_file(const std::filesystem::path& path,
                                           std::size_t limit = largest_file) {
  const auto check_size = [&](std::size_t size) {
    require<LimitError>(size <= limit, path.string(), ": the file is larger than the limit of ",
                        limit / 1'000'000, " MB");
  };
  std::error_code no_size;
  // libc++ would read a folder as an empty file.
  require(!is_directory(path, no_size), path.string(), ": cannot be read: it is a folder");
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  if (const auto size = file ? std::filesystem::file_size(path, no_size) : 0; !no_size) {
    check_size(size);
    bytes.reserve(size);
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

/// Files that are written in full beside their targets, and replace them only on `commit`.
/// Otherwise they are removed.
class PendingFiles {
 public:
  explicit PendingFiles(const std::vector<OutputFile>& files,
                        const std::vector<std::filesystem::path>& inputs = {}) {
    std::vector<std::filesystem::path> paths;
    paths.reserve(files.size());
    for (const auto& file : files) paths.push_back(file.path);
    check_outputs(paths, inputs);
    for (const OutputFile& file : files)
      if (std::filesystem::is_other(std::filesystem::status(file.path)))
        streams_.push_back(file);
      else
        drafts_.emplace_back().write(file.path, file.content);
  }

  /// The temporary files, for a signal's handler to remove.
  [[nodiscard]] std::vector<std::string> drafts() const {
    std::vector<std::string> names;
    names.reserve(drafts_.size());
    for (const auto& draft : drafts_) names.push_back(draft.path().string());
    return names;
  }

  /// Writes to those targets that are devices or pipes. That cannot be undone, and may wait.
  void write_streams() {
    for (const OutputFile& file : std::exchange(streams_, {}))
      detail::write_and_close(std::fopen(file.path.string().c_str(), "ab"), file.content,
                              file.path);
  }

  void commit() && {
    write_streams();
    for (auto& draft : drafts_) draft.commit();
  }

 private:
  std::deque<detail::Draft> drafts_;
  std::vector<OutputFile> streams_;
};

/// Writes all the files, or leaves every existing one as it was.
inline void write_files(const std::vector<OutputFile>& files,
                        const std::vector<std::filesystem::path>& inputs = {}) {
  PendingFiles(files, inputs).commit();
}

inline void write_file(const std::filesystem::path& path, std::string content) {
  write_files({{.path = path, .content = std::move(content)}});
}

}  // namespace sojourn
