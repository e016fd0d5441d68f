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
    for (std::size_t k = 0; k < order_.size(); ++k) {
      const bool follows = k > 0 && (*this)[order_[k - 1]].id == (*this)[order_[k]].id;
      untangle(k, follows ? (*this)[order_[k - 1]].to : std::string_view());
      if (follows) check_follows(order_[k - 1], order_[k]);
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

  /// Time does not order stays of zero length at one instant, so their states must. Brings to
  /// place k the one that starts in `state`, or with no state given, where no other ends.
  void untangle(std::size_t k, std::string_view state) {
    constexpr std::size_t most = 100;
    std::size_t end = k + 1;
    while (end < std::min(order_.size(), k + most) && key(order_[end]) == key(order_[k])) ++end;
    if (end == k + 1) return;
    const std::span tied(order_.data() + k, end - k);
    const auto arrivals = [&](std::string_view at) {
      return std::count_if(tied.begin(), tied.end(), [&](Index i) { return (*this)[i].to == at; });
    };
    const auto departures = [&](std::string_view at) {
      return std::count_if(tied.begin(), tied.end(),
                           [&](Index i) { return (*this)[i].from == at; });
    };
    const auto rank = [&](Index i) {
      const Record& record = (*this)[i];
      const bool fits =
          state.empty() ? departures(record.from) > arrivals(record.from) : record.from == state;
      return std::tuple(!fits, record.to != record.from, departures(record.to) == 0);
    };
    const auto next = std::min_element(tied.begin(), tied.end(),
                                       [&](Index a, Index b) { return rank(a) < rank(b); });
    std::rotate(tied.begin(), next, next + 1);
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
