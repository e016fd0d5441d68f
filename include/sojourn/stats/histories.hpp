#pragma once
#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/records.hpp>
#include <sojourn/stats/ties.hpp>

namespace sojourn {

/// A measure with one value for each record: numbers, or indices into `levels`.
struct Covariate {
  std::string name{};
  std::vector<double> values{};  ///< `undefined` where missing.
  Labels levels{};               ///< Empty for a numeric measure.
};

/// A stay whose states are indices into `Histories::states()`. Times count from the subject's
/// start.
struct Stay {
  static constexpr Index censored = -1;

  Index from = 0;
  Index to = censored;
  double entry = 0.0;
  double exit = 0.0;
  double duration = 0.0;  ///< How long the subject had been in the state on leaving it.
  Index record = 0;       ///< Its place among the records given, and so among a covariate's values.
  bool truncated = false;  ///< It began at 0, but was only watched from `entry`.

  [[nodiscard]] double began() const { return truncated ? 0.0 : entry; }
};

/// What it means that subjects' first entries differ. The two readings give different answers.
enum class LateEntry {
  refuse,
  truncated,  ///< Everyone began at time 0, and some came under observation later.
  start,      ///< Each first stay began at its entry, as on a calendar.
};

/// The event histories of a cohort: each subject's stays, in order and consistent. Neither the
/// order of the subjects nor that of the states depends on the order of the records.
class Histories {
 public:
  /// A censored record that the next one continues is joined to it.
  explicit Histories(std::span<const Record> records, std::vector<Covariate> covariates = {},
                     const RecordPlace& place = {}, LateEntry late_entry = LateEntry::refuse)
      : covariates_(std::move(covariates)) {
    for (const Covariate& covariate : covariates_)
      require(covariate.values.size() == records.size(), "covariate '", covariate.name, "' has ",
              covariate.values.size(), " values for ", records.size(), " records");
    const detail::OrderedRecords ordered(records, place);
    collect(ordered);
    check_first_entries(ordered, late_entry);
    measure(late_entry);
    order_states();
  }
  Histories(std::initializer_list<Record> records)
      : Histories(std::span(records.begin(), records.size())) {}

  [[nodiscard]] const Labels& states() const { return states_; }
  [[nodiscard]] Index subjects() const { return std::ssize(ids_); }
  [[nodiscard]] const std::string& id(Index subject) const { return ids_[to_size(subject)]; }
  [[nodiscard]] const std::vector<Covariate>& covariates() const { return covariates_; }

  [[nodiscard]] const Covariate& covariate(std::string_view name) const {
    Labels names;
    for (const Covariate& covariate : covariates_) {
      if (covariate.name == name) return covariate;
      names.add(covariate.name);
    }
    refuse("there is no covariate '", name, "'",
           names.size() > 0 ? "; the choices are " + names.listed() : "");
  }

  /// Every stay, subject by subject.
  [[nodiscard]] std::span<const Stay> stays() const { return stays_; }
  [[nodiscard]] std::span<const Stay> stays(Index subject) const {
    const std::size_t first = first_stay_[to_size(subject)];
    return stays().subspan(first, first_stay_[to_size(subject + 1)] - first);
  }

  /// The cohort of the given subjects, with the same states and covariates.
  [[nodiscard]] Histories subset(std::span<const Index> subjects) const {
    Histories part(states_);
    for (const Covariate& covariate : covariates_)
      part.covariates_.push_back({.name = covariate.name, .levels = covariate.levels});
    for (const Index subject : subjects) {
      part.ids_.push_back(id(subject));
      part.first_stay_.push_back(part.stays_.size());
      for (Stay stay : stays(subject)) {
        for (std::size_t c = 0; c < covariates_.size(); ++c)
          part.covariates_[c].values.push_back(covariates_[c].values[to_size(stay.record)]);
        stay.record = std::ssize(part.stays_);
        part.stays_.push_back(stay);
      }
    }
    part.first_stay_.push_back(part.stays_.size());
    return part;
  }

 private:
  explicit Histories(Labels states) : states_(std::move(states)) {}

  void collect(const detail::OrderedRecords& records) {
    constexpr Index most_states = 2000;
    stays_.reserve(records.order().size());
    for (const Index i : records.order()) {
      const Record& record = records[i];
      const bool is_first = ids_.empty() || ids_.back() != record.id;
      if (is_first) {
        ids_.emplace_back(record.id);
        first_stay_.push_back(stays_.size());
      }
      if (is_first || stays_.back().to != Stay::censored)
        stays_.push_back({.from = is_first ? states_.add(record.from) : stays_.back().to,
                          .entry = is_first ? record.entry : stays_.back().exit,
                          .record = i});
      stays_.back().to = record.to.empty() ? Stay::censored : states_.add(record.to);
      stays_.back().exit = std::max(record.exit, stays_.back().entry);
      require<LimitError>(states_.size() <= most_states, "the histories name more than ",
                          most_states, " states; do 'from' and 'to' hold the right columns?");
    }
    first_stay_.push_back(stays_.size());
  }

  void check_first_entries(const detail::OrderedRecords& records, LateEntry late_entry) const {
    for (Index subject = 0; subject < subjects(); ++subject) {
      const Stay& first = stays(subject).front();
      if (late_entry == LateEntry::truncated && first.entry < 0)
        records.refuse_at(first.record, "enters at ", first.entry, ", before the clock starts");
      if (late_entry == LateEntry::refuse && first.entry != stays_.front().entry)
        records.refuse_at(first.record, "first enters at ", first.entry, " and subject '", id(0),
                          "' at ", stays_.front().entry,
                          ". Say what a late entry means: 'truncated' (in the state since time 0, "
                          "but watched from the entry) or 'start' (the stay began at the entry)");
    }
  }

  /// Sets the durations, and moves each subject's start to time 0.
  void measure(LateEntry late_entry) {
    std::vector<detail::Difference> durations;
    std::vector<detail::Difference> exits;
    durations.reserve(stays_.size());
    const bool shifts = late_entry == LateEntry::start ||
                        (late_entry == LateEntry::refuse && stays_.front().entry != 0);
    for (std::size_t subject = 0; subject < ids_.size(); ++subject) {
      Stay& first = stays_[first_stay_[subject]];
      first.truncated = !shifts && first.entry > 0;
      for (std::size_t i = first_stay_[subject]; i < first_stay_[subject + 1]; ++i) {
        Stay& stay = stays_[i];
        durations.emplace_back(stay.began(), stay.exit, stay.duration);
        if (shifts) exits.emplace_back(first.entry, stay.exit, stay.exit);
      }
    }
    detail::subtract_keeping_ties(std::move(durations));
    if (!shifts) return;
    detail::subtract_keeping_ties(std::move(exits));
    for (std::size_t subject = 0; subject < ids_.size(); ++subject)
      for (std::size_t i = first_stay_[subject]; i < first_stay_[subject + 1]; ++i)
        stays_[i].entry = i == first_stay_[subject] ? 0.0 : stays_[i - 1].exit;
  }

  /// States go in the order of the disease: by the earliest step of a history at which they are
  /// entered, with those that nobody stays in last.
  void order_states() {
    std::vector<std::tuple<bool, Index, std::string>> ranks;
    for (const std::string& name : states_) ranks.emplace_back(true, std::ssize(stays_), name);
    for (Index subject = 0; subject < subjects(); ++subject) {
      for (Index step = 0; const Stay& stay : stays(subject)) {
        auto& [absorbing, earliest, name] = ranks[to_size(stay.from)];
        absorbing = false;
        earliest = std::min(earliest, step++);
      }
    }
    std::sort(ranks.begin(), ranks.end());
    Labels ordered;
    std::vector<Index> renumbered(ranks.size());
    for (const auto& [absorbing, earliest, name] : ranks)
      renumbered[to_size(states_.index(name))] = ordered.add(name);
    for (Stay& stay : stays_) {
      stay.from = renumbered[to_size(stay.from)];
      if (stay.to != Stay::censored) stay.to = renumbered[to_size(stay.to)];
    }
    states_ = std::move(ordered);
  }

  Labels states_;
  std::vector<std::string> ids_;
  std::vector<Stay> stays_;
  std::vector<std::size_t> first_stay_;
  std::vector<Covariate> covariates_;
};

}  // namespace sojourn
