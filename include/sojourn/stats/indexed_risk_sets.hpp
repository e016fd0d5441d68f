#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::detail {

/// Who is at risk at each distinct event time, sorted once so that any sum over the risk sets is
/// linear in the rows. A wait is at risk over (entry, time], and at 0 too if it enters then.
class IndexedRiskSets {
 public:
  struct Member {
    Index row;    ///< In the sample.
    Index first;  ///< At risk at the event times first .. end - 1.
    Index end;
    double weight;
    bool event;  ///< At the last of those.
  };

  /// Of the given rows. With an `exit`, the other exits count as censoring.
  IndexedRiskSets(const Sample& sample, const std::vector<Index>& rows, std::optional<Index> exit,
                  const char* method) {
    std::vector<std::pair<double, Index>> order;
    order.reserve(rows.size());
    for (const Index row : rows) {
      const Observation& wait = sample[row];
      require(!wait.is_interval(), method, ": observation ", row + 1,
              " is interval-censored, and this method needs the order of the events");
      if (wait.weight > 0 && (wait.time > wait.entry || wait.entry == 0))
        order.emplace_back(wait.time, row);
    }
    std::sort(order.begin(), order.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });

    std::vector<double> times;
    std::vector<double> entries;
    entries.reserve(order.size());
    members_.reserve(order.size());
    for (const auto& [time, row] : order) {
      const Observation& wait = sample[row];
      const bool event = wait.event && wait.exit == exit.value_or(wait.exit);
      if (event && (times.empty() || times.back() < time)) times.push_back(time);
      members_.push_back({.row = row, .first = 0, .end = 0, .weight = wait.weight, .event = event});
      entries.push_back(wait.entry);
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      while (size_ < std::ssize(times) && times[to_size(size_)] <= order[i].first) ++size_;
      members_[i].end = size_;
      if (entries[i] > 0)
        members_[i].first =
            std::upper_bound(times.begin(), times.end(), entries[i]) - times.begin();
    }
    std::erase_if(members_, [](const Member& member) { return member.first == member.end; });
  }

  /// The number of distinct event times.
  [[nodiscard]] Index size() const { return size_; }

  /// Those who are at risk at some event time, in order of time.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  [[nodiscard]] Vector<> weights() const {
    Vector<> weights(members_.size());
    for (Index i = 0; const Member& member : members_) weights[i++] = member.weight;
    return weights;
  }

  /// At each event time, the sum of the members' values over those at risk.
  [[nodiscard]] Vector<> sum_at_risk(const Vector<>& values) const {
    // Going back in time, only late entries are ever subtracted; the wide type covers for them.
    std::vector<long double> changes(to_size(size_) + 1);
    for (Index i = 0; const Member& member : members_) {
      changes[to_size(member.end)] += values[i];
      if (member.first > 0) changes[to_size(member.first)] -= values[i];
      ++i;
    }
    Vector<> sums(size_);
    long double sum = 0;
    for (Index k = size_; k > 0; --k) sums[k - 1] = static_cast<double>(sum += changes[to_size(k)]);
    return sums;
  }

  /// At each event time, the sum over those whose event it is.
  [[nodiscard]] Vector<> sum_of_events(const Vector<>& values) const {
    Vector<> sums = Vector<>::Zero(size_);
    for (Index i = 0; const Member& member : members_)
      sums[member.end - 1] += static_cast<double>(member.event) * values[i++];
    return sums;
  }

  /// For each member, the sum of the event times' values while it is at risk.
  [[nodiscard]] Vector<> sum_while_at_risk(const Vector<>& values) const {
    std::vector<long double> before(to_size(size_) + 1);
    for (Index k = 0; k < size_; ++k) before[to_size(k + 1)] = before[to_size(k)] + values[k];
    Vector<> sums(members_.size());
    for (Index i = 0; const Member& member : members_)
      sums[i++] = static_cast<double>(before[to_size(member.end)] - before[to_size(member.first)]);
    return sums;
  }

 private:
  std::vector<Member> members_;
  Index size_ = 0;
};

}  // namespace sojourn::detail
