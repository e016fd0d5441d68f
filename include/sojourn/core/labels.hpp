#pragma once
#include <algorithm>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Distinct names in a fixed order. A name is never taken for an index, even if it is "2".
class Labels {
 public:
  Labels() = default;
  Labels(std::initializer_list<std::string> names) : Labels(std::vector<std::string>(names)) {}
  explicit Labels(const std::vector<std::string>& names) {
    for (const auto& name : names) {
      require(!find(name), "the name '", name, "' appears twice");
      add(name);
    }
  }

  /// The index of `name`, which is appended if it is new.
  Index add(std::string_view name) {
    if (const auto known = find(name)) return *known;
    indices_.emplace(name, size());
    names_.emplace_back(name);
    return size() - 1;
  }

  [[nodiscard]] std::optional<Index> find(std::string_view name) const {
    const auto found = indices_.find(name);
    return found == indices_.end() ? std::nullopt : std::optional(found->second);
  }

  /// The index of `name`. If there is none, the error calls it a `kind` and lists the choices.
  [[nodiscard]] Index index(std::string_view name, std::string_view kind = "state") const {
    if (const auto known = find(name)) return *known;
    refuse("there is no ", kind, " '", name, "'; the choices are ", listed());
  }

  [[nodiscard]] const std::string& operator[](Index index) const { return names_[to_size(index)]; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index size() const { return std::ssize(names_); }
  [[nodiscard]] auto begin() const { return names_.begin(); }
  [[nodiscard]] auto end() const { return names_.end(); }

  /// The first few names, quoted, for a message.
  [[nodiscard]] std::string listed() const {
    constexpr Index most = 12;
    std::string list;
    for (Index i = 0; i < std::min(size(), most); ++i)
      list += (i > 0 ? ", '" : "'") + (*this)[i] + "'";
    return size() > most ? text(list, " and ", size() - most, " more") : list;
  }

  friend bool operator==(const Labels& a, const Labels& b) { return a.names_ == b.names_; }

 private:
  std::vector<std::string> names_;
  std::map<std::string, Index, std::less<>> indices_;
};

}  // namespace sojourn
