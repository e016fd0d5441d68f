#pragma once
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::detail {

/// Who is at risk at each distinct event time, sorted once so that any sum over the risk sets is
/// linear in the rows. A wait is at risk over (entry, time], and at 0 too if it enters then.
class IndexedRiskSets {
 public:
  struct Member {
    double time;
    double weight;
    int row;    ///< In the sample.
    int first;  ///< At risk at the event times first .. end - 1.
    int end;
    bool event;  ///< At the last of those.
    bool late;   ///< It entered after 0.
  };

  /// Of the given rows. With an `exit`, the other exits count as censoring.
  IndexedRiskSets(const Sample& sample, const std::vector<Index>& rows, std::optional<Index> exit,
                  const char* method) {
    constexpr Index most = std::numeric_limits<int>::max();
    require<LimitError>(sample.size() <= most, method, ": the limit is ", most, " observations");
    members_.reserve(rows.size());
    for (const Index row : rows) {
      const Observation& wait = sample[row];
      require(!wait.is_interval(), method, ": observation ", row + 1,
              " is interval-censored, and this method needs the order of the events");
      const bool wanted = wait.exit == exit.value_or(wait.exit);
      if (wait.weight > 0 && (wait.time > wait.entry || wait.entry == 0))
        members_.push_back({wait.time, wait.weight, static_cast<int>(row), 0, 0,
                            wanted && wait.event, wait.entry > 0});
    }
    rows_ = std::ssize(members_);
    boost::sort::pdqsort_branchless(
        members_.begin(), members_.end(),
        [](const Member& a, const Member& b) { return a.time < b.time; });
    number_event_times(sample);
    std::erase_if(members_, [](const Member& member) { return member.first == member.end; });
  }

  /// The number of distinct event times.
  [[nodiscard]] Index size() const { return size_; }

  /// The number of rows with any weight and any time at risk.
  [[nodiscard]] Index rows() const { return rows_; }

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
  void number_event_times(const Sample& sample) {
    std::vector<std::pair<double, Member*>> entries;
    for (Member& member : members_)
      if (member.late) entries.emplace_back(sample[member.row].entry, &member);
    boost::sort::pdqsort_branchless(entries.begin(), entries.end(),
                                    [](const auto& a, const auto& b) { return a.first < b.first; });
    int count = 0;
    auto entry = entries.begin();
    for (auto first = members_.begin(), last = first; first != members_.end();) {
      for (; entry != entries.end() && entry->first < first->time; ++entry)
        entry->second->first = count;
      bool any_event = false;
      for (; last != members_.end() && last->time == first->time; ++last) any_event |= last->event;
      count += static_cast<int>(any_event);
      for (; first != last; ++first) first->end = count;
    }
    size_ = count;
  }

  std::vector<Member> members_;
  Index size_ = 0;
  Index rows_ = 0;
};

}  // namespace sojourn::detail
