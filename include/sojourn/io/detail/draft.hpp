#pragma once
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <sojourn/core/error.hpp>

namespace sojourn::detail {

/// Writes `bytes` to a file that may have failed to open, and closes it.
inline void write_and_close(std::FILE* file, std::string_view bytes,
                            const std::filesystem::path& name) {
  bool written =
      file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (file != nullptr) written &= std::fclose(file) == 0;
  if (!written)
    refuse(name.string(), ": cannot be written: ", std::generic_category().message(errno));
}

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

  [[nodiscard]] const std::filesystem::path& path() const { return draft_; }

  void write(const std::filesystem::path& target, std::string_view bytes) {
    const auto status = std::filesystem::status(target);
    target_ = std::filesystem::weakly_canonical(target);
    std::FILE* file = create();
    if (file != nullptr && exists(status))
      std::filesystem::permissions(draft_, status.permissions());
    write_and_close(file, bytes, target);
  }

  void commit() {
    std::filesystem::rename(draft_, target_);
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

}  // namespace sojourn::detail
