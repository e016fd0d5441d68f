#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/ties.hpp>

namespace sojourn {

/// One stay of one subject, as a user writes it. Times are on the subject's own clock.
struct Record {
  std::string_view id{};
  std::string_view from{};
  std::string_view to{};  ///< Empty when follow-up ended first.
  double entry = 0.0;
  double exit = 0.0;
};

/// Names record i in a message: by its number, or by its file and line.
using RecordPlace = std::function<std::string(Index)>;

namespace detail {

/// A user's records, checked and put in order: by subject, then by time.
class OrderedRecords {
 public:
  OrderedRecords(std::span<const Record> records, const RecordPlace& place)
      : records_(records), place_(&place), order_(records.size()) {
    require(!records.empty(), "there are no histories");
    std::iota(order_.begin(), order_.end(), 0);
    for (const Index i : order_) check_alone(i);
    const auto earlier = [&](Index a, Index b) {
      return std::pair(key(a), a) < std::pair(key(b), b);
    };
    if (!std::is_sorted(order_.begin(), order_.end(), earlier))
      std::sort(order_.begin(), order_.end(), earlier);
    for (std::size_t first = 0, end = 0; first < order_.size(); first = end) {
      while (end < order_.size() && key(order_[end]) == key(order_[first])) ++end;
      if (end - first > 1) untangle(first, end);
      for (std::size_t k = first; k < end; ++k)
        if (continues(k)) check_follows(order_[k - 1], order_[k]);
    }
  }

  [[nodiscard]] const std::vector<Index>& order() const { return order_; }
  [[nodiscard]] const Record& operator[](Index i) const { return records_[to_size(i)]; }

  template <Printable... Parts>
  [[noreturn]] void refuse_at(Index i, const Parts&... parts) const {
    refuse(*place_ ? (*place_)(i) : text("record ", i + 1), ": subject '", (*this)[i].id, "' ",
           parts...);
  }

 private:
  using Key = std::tuple<std::size_t, std::string_view, double, double>;

  /// Shorter ids come first, so that numerals are in their natural order.
  [[nodiscard]] Key key(Index i) const {
    const Record& record = (*this)[i];
    return {record.id.size(), record.id, record.entry, record.exit};
  }

  void check_alone(Index i) const {
    const Record& record = (*this)[i];
    if (record.id.empty()) refuse_at(i, "has no id");
    if (record.from.empty()) refuse_at(i, "has a stay in no state: 'from' is empty");
    if (!std::isfinite(record.entry) || !std::isfinite(record.exit))
      refuse_at(i, "has a time that is missing or not finite");
    if (record.exit < record.entry)
      refuse_at(i, "has a negative duration: exit ", record.exit, " is before entry ",
                record.entry);
  }

  /// Whether the record at place k has the same subject as the one before.
  [[nodiscard]] bool continues(std::size_t k) const {
    return k > 0 && k < order_.size() && (*this)[order_[k - 1]].id == (*this)[order_[k]].id;
  }

  /// The state that a subject is in before the moves at places first .. end - 1.
  [[nodiscard]] std::string_view state_before(std::size_t first, std::size_t end) const {
    if (continues(first)) {
      const Record& before = (*this)[order_[first - 1]];
      return before.to.empty() ? before.from : before.to;
    }
    for (std::size_t k = first; k < end; ++k) {
      const std::string_view state = (*this)[order_[k]].from;
      int surplus = 0;
      for (std::size_t other = first; other < end; ++other)
        surplus += static_cast<int>((*this)[order_[other]].from == state) -
                   static_cast<int>((*this)[order_[other]].to == state);
      if (surplus > 0) return state;
    }
    return (*this)[order_[continues(end) ? end : first]].from;  // they end where they began
  }

  /// Time does not order stays of zero length at one instant, so their states must: they are put
  /// on an Eulerian trail, by Hierholzer's method. If there is none, they stay as given.
  void untangle(std::size_t first, std::size_t end) {
    constexpr std::size_t most = 1000;
    if (end - first > most) return;
    const std::string_view start = state_before(first, end);
    std::vector<Index> unused(&order_[first], order_.data() + end);
    std::vector<Index> path;
    std::vector<Index> trail;  // backwards
    while (true) {
      const std::string_view state = path.empty() ? start : (*this)[path.back()].to;
      const auto next = std::find_if(unused.begin(), unused.end(),
                                     [&](Index i) { return (*this)[i].from == state; });
      if (next != unused.end()) {
        path.push_back(*next);
        unused.erase(next);
      } else if (!path.empty()) {
        trail.push_back(path.back());
        path.pop_back();
      } else {
        break;
      }
    }
    if (unused.empty()) std::reverse_copy(trail.begin(), trail.end(), &order_[first]);
  }

  void check_follows(Index previous, Index i) const {
    const Record& before = (*this)[previous];
    const Record& record = (*this)[i];
    if (std::abs(record.entry - before.exit) > 2 * rounding_of(before.exit))
      refuse_at(i,
                record.entry < before.exit ? "has stays that overlap" : "has a gap between stays",
                ": one ends at ", before.exit, " and the next begins at ", record.entry);
    if (before.to.empty() && record.from != before.from)
      refuse_at(i, "is in '", record.from, "' after being censored in '", before.from, "'");
    if (!before.to.empty() && record.from != before.to)
      refuse_at(i, "moved to '", before.to, "', but the next stay is in '", record.from, "'");
  }

  std::span<const Record> records_;
  const RecordPlace* place_;
  std::vector<Index> order_;
};

}  // namespace detail
}  // namespace sojourn
