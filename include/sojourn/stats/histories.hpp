#pragma once
#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/covariate.hpp>
#include <sojourn/stats/detail/stay_order.hpp>
#include <sojourn/stats/detail/stay_table.hpp>
#include <sojourn/stats/detail/ties.hpp>
#include <sojourn/stats/record_source.hpp>
#include <sojourn/stats/records.hpp>

namespace sojourn {

/// What it means that subjects' first entries differ. The two readings give different answers.
enum class LateEntry {
  refuse,
  truncated,  ///< Everyone began at time 0, and some came under observation later.
  start,      ///< Each first stay began at its entry, as on a calendar.
};

/// Where a stay is found: its subject, and its place among all the stays.
struct StayPlace {
  std::uint32_t subject = 0, stay = 0;
};

namespace detail {
struct HistoriesMaker;
}

/// The event histories of a cohort: each subject's stays, in order and consistent. Neither the
/// order of the subjects nor that of the states depends on the order of the records.
class Histories {
 public:
  /// A censored record that the next one continues is joined to it.
  explicit Histories(std::span<const Record> records, std::vector<Covariate> covariates = {},
                     const RecordPlace& place = {}, LateEntry late_entry = LateEntry::refuse)
      : Histories(detail::stay_table(records, place), records.size(), std::move(covariates), place,
                  late_entry) {}
  Histories(std::initializer_list<Record> records)
      : Histories(std::span(records.begin(), records.size())) {}

  [[nodiscard]] const Labels& states() const { return table_.states; }
  [[nodiscard]] Index subjects() const { return std::ssize(table_.ids); }
  [[nodiscard]] const std::string& id(Index subject) const { return table_.ids[to_size(subject)]; }
  [[nodiscard]] const std::vector<Covariate>& covariates() const { return covariates_; }

  /// The file and the line of each `Stay::record`, and the reader's warnings.
  [[nodiscard]] const RecordSource& source() const { return table_.source; }

  [[nodiscard]] const Covariate& covariate(std::string_view name) const {
    return detail::covariate_named(covariates_, name);
  }

  /// "a.csv, line 12" for a cohort that was read, and otherwise "record 11".
  [[nodiscard]] std::string place(Index record) const { return source().place(record); }

  /// The later records of each stay that was joined from several, by stay and time. Those of no
  /// length are left out.
  [[nodiscard]] std::span<const CovariateChange> changes() const { return table_.changes; }

  /// Every stay, subject by subject.
  [[nodiscard]] std::span<const Stay> stays() const { return table_.stays; }
  [[nodiscard]] std::span<const Stay> stays(Index subject) const {
    const std::size_t first = table_.first[to_size(subject)];
    return stays().subspan(first, table_.first[to_size(subject + 1)] - first);
  }

  /// The stays in one state, subject by subject.
  [[nodiscard]] std::span<const StayPlace> places_in(Index state) const {
    const std::size_t first = first_in_state_[to_size(state)];
    return std::span(by_state_).subspan(first, first_in_state_[to_size(state + 1)] - first);
  }

  /// The cohort of the given subjects, with the same states and covariates. One given twice counts
  /// as two.
  [[nodiscard]] Histories subset(std::span<const Index> subjects) const {
    Histories part(states());
    part.table_.source.name = source().name;
    for (const Covariate& covariate : covariates_)
      part.covariates_.push_back({.name = covariate.name, .levels = covariate.levels});
    for (const Index subject : subjects) {
      require(subject >= 0 && subject < this->subjects(), "there is no subject ", subject);
      for (const Stay& stay : stays(subject)) {
        const Index here = &stay - stays().data(), there = std::ssize(part.stays());
        part.table_.stays.emplace_back(stay).record = part.copy_record(*this, stay.record);
        for (const CovariateChange& change :
             std::ranges::equal_range(changes(), here, {}, &CovariateChange::stay))
          part.table_.changes.push_back(
              {there, change.time, part.copy_record(*this, change.record)});
      }
      part.table_.ids.push_back(id(subject));
      part.table_.first.push_back(part.stays().size());
    }
    part.index_states();
    return part;
  }

 private:
  friend struct detail::HistoriesMaker;

  /// The stays were made from so many `records`.
  Histories(detail::StayTable table, std::size_t records, std::vector<Covariate> covariates,
            const RecordPlace& place, LateEntry late_entry)
      : table_(std::move(table)), covariates_(std::move(covariates)) {
    for (const Covariate& covariate : covariates_)
      detail::check_covariate(covariate, records, "records");
    detail::order_and_check(table_, place);
    check_first_entries(place, late_entry);
    measure(late_entry);
    order_states();
    index_states();
  }

  explicit Histories(Labels states) : table_{.states = std::move(states)} {}

  /// Appends the covariates and the line of another cohort's record, and returns its new number.
  Index copy_record(const Histories& whole, Index record) {
    for (std::size_t c = 0; c < covariates_.size(); ++c)
      covariates_[c].values.push_back(whole.covariates_[c].values[to_size(record)]);
    const std::vector<std::uint32_t>& lines = whole.source().lines;
    table_.source.lines.push_back(lines.empty() ? static_cast<std::uint32_t>(record + 1)
                                                : lines[to_size(record)]);
    return std::ssize(table_.source.lines) - 1;
  }

  void check_first_entries(const RecordPlace& place, LateEntry late_entry) const {
    const double usual = stays().front().entry;
    for (Index subject = 0; subject < subjects(); ++subject) {
      const Stay& first = stays(subject).front();
      if (late_entry == LateEntry::truncated && first.entry < 0)
        detail::refuse_record(place, first.record, id(subject), "enters at ", first.entry,
                              ", before the clock starts");
      if (late_entry == LateEntry::refuse && first.entry != usual)
        detail::refuse_record(
            place, first.record, id(subject), "first enters at ", first.entry, " and subject '",
            id(0), "' at ", usual,
            ". Say what a late entry means: 'truncated' (in the state since time 0, but watched "
            "from the entry) or 'start' (the stay began at the entry)");
    }
  }

  /// Sets the durations, and moves each subject's start to time 0.
  void measure(LateEntry late_entry) {
    const bool shifts = late_entry == LateEntry::start ||
                        (late_entry == LateEntry::refuse && stays().front().entry != 0);
    detail::TiedDifferences durations(stays().size());
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject) {
      Stay& first = table_.run(subject).front();
      first.truncated = !shifts && first.entry > 0;
      for (const Stay& stay : table_.run(subject)) durations.add(stay.began(), stay.exit);
    }
    durations.settle();
    for (std::size_t i = 0; Stay& stay : table_.stays) stay.duration = durations[i++];
    if (shifts) count_from_first_entries();
  }

  void count_from_first_entries() {
    detail::TiedDifferences times(stays().size() + changes().size());
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject)
      for (const Stay& stay : table_.run(subject))
        times.add(table_.run(subject).front().entry, stay.exit);
    for (std::size_t subject = 0; const CovariateChange& change : changes()) {
      while (table_.first[subject + 1] <= to_size(change.stay)) ++subject;
      times.add(table_.run(subject).front().entry, change.time);
    }
    times.settle();
    std::size_t i = 0;
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject)
      for (double time = 0.0; Stay& stay : table_.run(subject)) {
        stay.entry = time;
        stay.exit = time = times[i++];
      }
    for (CovariateChange& change : table_.changes) change.time = times[i++];
  }

  /// States go in the order of the disease: by the earliest step of a history at which they are
  /// entered, with those that nobody stays in last, and then by name. Unused names are dropped.
  void order_states() {
    constexpr double absorbing = 1e18, unused = infinity;
    std::vector<detail::Ranked> ranks(to_size(states().size()));
    for (std::size_t state = 0; state < ranks.size(); ++state) ranks[state] = {unused, state};
    const auto meet = [&](Index state, double rank) {
      if (double& least = ranks[to_size(state)].value; rank < least) least = rank;
    };
    for (Index subject = 0; subject < subjects(); ++subject) {
      for (double step = 0; const Stay& stay : stays(subject)) meet(stay.from, step++);
      meet(detail::state_after(stays(subject).back()), absorbing);
    }
    const std::vector<std::string>& names = states().names();
    ranks = detail::sorted_with_names(std::move(ranks), names, detail::alphabetical);
    Labels ordered;
    std::vector<Index> renumbered(ranks.size());
    for (const auto& [rank, state] : ranks)
      if (rank != unused) renumbered[state] = ordered.add(names[state]);
    if (ordered == states()) return;
    for (Stay& stay : table_.stays) {
      stay.from = renumbered[to_size(stay.from)];
      if (stay.to != Stay::censored) stay.to = renumbered[to_size(stay.to)];
    }
    table_.states = std::move(ordered);
  }

  /// A counting sort of the stays by their state.
  void index_states() {
    first_in_state_.assign(to_size(states().size() + 1), 0);
    for (const Stay& stay : stays()) ++first_in_state_[to_size(stay.from + 1)];
    std::partial_sum(first_in_state_.begin(), first_in_state_.end(), first_in_state_.begin());
    std::vector<std::size_t> next = first_in_state_;
    by_state_.resize(stays().size());
    for (std::uint32_t subject = 0, place = 0; subject < table_.ids.size(); ++subject)
      for (const Stay& stay : table_.run(subject))
        by_state_[next[to_size(stay.from)]++] = {subject, place++};
  }

  detail::StayTable table_;
  std::vector<Covariate> covariates_;
  std::vector<StayPlace> by_state_;
  std::vector<std::size_t> first_in_state_;  // in by_state_, for each state, and then the end
};

/// For readers of files, which gather a table without making records first.
struct detail::HistoriesMaker {
  [[nodiscard]] static Histories make(StayTable table, std::vector<Covariate> covariates,
                                      LateEntry late_entry) {
    RecordSource source = std::exchange(table.source, {});
    Histories cohort(
        std::move(table), source.lines.size(), std::move(covariates),
        [&](Index record) { return source.place(record); }, late_entry);
    cohort.table_.source = std::move(source);
    return cohort;
  }
};

}  // namespace sojourn
