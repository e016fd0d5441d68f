#pragma once
#include <algorithm>
#include <bit>
#include <functional>
#include <initializer_list>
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
    append(name);
    return size() - 1;
  }

  [[nodiscard]] std::optional<Index> find(std::string_view name) const {
    if (!slots_.empty()) {
      const Index known = slots_[slot_of(name)];
      return known == vacant ? std::nullopt : std::optional(known);
    }
    for (Index i = 0; i < size(); ++i)
      if ((*this)[i] == name) return i;
    return {};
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
  [[nodiscard, gnu::cold]] std::string listed() const {
    constexpr Index most = 12;
    std::string list;
    for (Index i = 0; i < std::min(size(), most); ++i)
      list += (i > 0 ? ", '" : "'") + (*this)[i] + "'";
    return size() > most ? text(list, " and ", size() - most, " more") : list;
  }

  friend bool operator==(const Labels& a, const Labels& b) { return a.names_ == b.names_; }

 private:
  static constexpr Index vacant = -1;
  static constexpr std::size_t few = 8;  // so many are compared sooner than one is hashed

  /// The slot that holds `name`, or else the vacant one that would.
  [[nodiscard]] std::size_t slot_of(std::string_view name) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = std::hash<std::string_view>{}(name)&mask;
    while (slots_[slot] != vacant && (*this)[slots_[slot]] != name) slot = (slot + 1) & mask;
    return slot;
  }

  void append(std::string_view name) {
    names_.emplace_back(name);
    if (names_.size() <= few) return;
    const bool grows = 2 * names_.size() > slots_.size();
    if (grows) slots_.assign(std::bit_ceil(4 * names_.size()), vacant);
    for (Index i = grows ? 0 : size() - 1; i < size(); ++i) slots_[slot_of((*this)[i])] = i;
  }

  std::vector<std::string> names_;
  std::vector<Index> slots_;  // a hash table of indices, at most half full; empty for a few names
};

}  // namespace sojourn
