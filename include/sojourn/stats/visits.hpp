#pragma once
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/visits/build.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/record_source.hpp>
#include <sojourn/stats/visit_records.hpp>

namespace sojourn {

/// Panel data: the states in which subjects were found at their visits, and any events that were
/// dated exactly. Neither the order of the subjects nor that of the states depends on the order of
/// the rows given.
///
/// A subject's times rise strictly, except that a dated row may share the time of the row before.
/// A first row is always a visit.
class Visits {
 public:
  /// Each covariate has one value for each visit given. A blank one keeps the value before it.
  explicit Visits(std::span<const Visit> visits, std::vector<Covariate> covariates = {},
                  const VisitOptions& options = {}, RecordSource source = {})
      : table_(detail::build_visits(visits, std::move(covariates), options, std::move(source))) {}
  Visits(std::initializer_list<Visit> visits, const VisitOptions& options = {})
      : Visits(std::span(visits.begin(), visits.size()), {}, options) {}

  [[nodiscard]] const Labels& states() const { return table_.words.states; }

  /// What a row may record: the states, in their order, and then the sets of states.
  [[nodiscard]] const Labels& readings() const { return table_.words.readings; }
  [[nodiscard]] std::span<const Index> members(Index reading) const {
    return table_.words.members[to_size(reading)];
  }

  /// Whether every entry to a state is dated exactly.
  [[nodiscard]] bool is_exact(Index state) const { return table_.words.exact[to_size(state)]; }

  /// Whether a state ends follow-up, as death does. "alive" stands for all the others.
  [[nodiscard]] bool is_final(Index state) const { return table_.words.final[to_size(state)]; }

  [[nodiscard]] Index subjects() const { return table_.subjects(); }
  [[nodiscard]] const std::string& id(Index subject) const { return table_.ids[to_size(subject)]; }

  /// The subject who has an id.
  [[nodiscard]] Index subject(std::string_view id) const {
    for (Index subject = 0; subject < subjects(); ++subject)
      if (this->id(subject) == id) return subject;
    refuse("there is no subject '", id, "'");
  }

  /// Every row, subject by subject.
  [[nodiscard]] std::span<const VisitRow> rows() const { return table_.rows; }
  [[nodiscard]] std::span<const VisitRow> rows(Index subject) const {
    return rows().subspan(to_size(first_row(subject)),
                          to_size(first_row(subject + 1) - first_row(subject)));
  }
  [[nodiscard]] Index first_row(Index subject) const { return table_.begin(subject); }

  /// Each has one value for each of `rows()`, which holds until the subject's next row.
  [[nodiscard]] const std::vector<Covariate>& covariates() const { return table_.covariates; }
  [[nodiscard]] const Covariate& covariate(std::string_view name) const {
    return detail::covariate_named(covariates(), name);
  }

  /// The file and the line of each of `rows()`, and what the user should check.
  [[nodiscard]] const RecordSource& source() const { return table_.source; }
  [[nodiscard]] std::string place(Index row) const { return source().place(row); }

  /// Each subject's weight, from a covariate. Without its name, all are 1.
  [[nodiscard]] Vector<> weights(std::string_view column) const {
    Vector<> weights = Vector<>::Ones(subjects());
    if (column.empty()) return weights;
    const Covariate& given = covariate(column);
    require(given.levels.size() == 0, "the weights in '", column, "' must be numbers");
    for (Index subject = 0; subject < subjects(); ++subject)
      for (Index row = first_row(subject); row < first_row(subject + 1); ++row) {
        const double weight = given.values[to_size(row)];
        if (!(weight >= 0 && weight < infinity))
          table_.refuse_rows(subject, {row}, "has a weight that is missing, negative or infinite");
        if (row > first_row(subject) && weight != weights[subject])
          table_.refuse_rows(subject, {row - 1, row}, "has two weights in '", column,
                             "'; a subject's visits count together, and need one weight");
        weights[subject] = weight;
      }
    require<NoEstimate>(weights.sum() > 0, "every weight is 0");
    return weights;
  }

  /// The visits of the given subjects, with the same states. One given twice counts as two.
  [[nodiscard]] Visits subset(std::span<const Index> subjects) const {
    detail::VisitTable part = table_.emptied();
    for (const Index subject : subjects) {
      require(subject >= 0 && subject < this->subjects(), "there is no subject ", subject);
      for (Index row = first_row(subject); row < first_row(subject + 1); ++row)
        part.copy_row(table_, row);
      part.end_subject(id(subject));
      if (has_overrun()) part.overruns.push_back(table_.overruns[to_size(subject)]);
    }
    return Visits(std::move(part));
  }

  /// Whether it is in doubt for how long some survivors' deaths would have been reported.
  [[nodiscard]] bool has_overrun() const { return !table_.overruns.empty(); }

  /// The other side of that doubt. It has more rows of "alive", or lacks some that were added.
  [[nodiscard]] Visits with_overrun() const {
    if (!has_overrun()) return *this;
    return Visits(detail::followed_on(table_, Array<>::Map(table_.overruns.data(), subjects())));
  }

  /// Each subject's time from their first row to their last, as a stay in `living` that ends in a
  /// final state or is censored. Its record is the subject's first row.
  [[nodiscard]] Histories follow_up(const std::string& living = "alive") const {
    detail::StayTable stays{.source = source(), .states = {living}};
    for (Index subject = 0; subject < subjects(); ++subject) {
      const VisitRow &first = rows(subject).front(), &last = rows(subject).back();
      const bool ended = last.reading < states().size() && is_final(last.reading);
      stays.ids.push_back(id(subject));
      stays.stays.push_back(
          {.to = ended ? stays.states.add(states()[last.reading]) : Stay::censored,
           .exit = last.time - first.time,
           .record = first_row(subject)});
      stays.first.push_back(stays.stays.size());
    }
    return detail::HistoriesMaker::make(std::move(stays), covariates(), LateEntry::refuse);
  }

 private:
  friend Matrix<> observed_pairs(const Visits& visits);

  explicit Visits(detail::VisitTable table) : table_(std::move(table)) {}

  detail::VisitTable table_;
};

/// How often each reading is followed by each, at a subject's next row.
[[nodiscard]] inline Matrix<> observed_pairs(const Visits& visits) {
  return detail::count_pairs(visits.table_);
}

}  // namespace sojourn
