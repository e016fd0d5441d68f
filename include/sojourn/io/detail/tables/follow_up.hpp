#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/data_table_options.hpp>
#include <sojourn/io/detail/biomarker_outcomes.hpp>
#include <sojourn/io/detail/histories/hidden_censoring.hpp>

// Each subject's outcome, from the columns of a table of visits.
namespace sojourn::detail {

/// The rows of each subject, in order of time.
using RowsOfSubjects = std::vector<std::vector<Index>>;

/// The exit in each row of a column of events.
struct EventCodes {
  static constexpr Index blank = -2;

  Labels exits;
  std::vector<Index> of_row;  ///< An exit, `Outcome::censored` or `blank`.

  EventCodes(const Csv& csv, Index column, const DataTableOptions& options) {
    constexpr Index most_codes = 20;
    const Categories codes = sorted_categories(csv, column, most_codes);
    const std::string place = csv.place(-1, column);
    const auto check = [&](const std::string& given) {
      require(std::ranges::any_of(codes.levels, [&](const auto& c) { return same_code(c, given); }),
              place, ": no event is ", in_quotes(given), " among ", codes.levels.listed());
    };
    for (const std::string& code : options.censored) check(code);
    for (const auto& named : options.exits) check(named.first);
    std::vector<Index> kinds;
    for (const std::string& code : codes.levels) kinds.push_back(exit_of(code, options, place));
    require(exits.size() > 0, place, ": no subject has an event");
    require(kinds.size() < 2 || std::ranges::min(kinds) < 0 || options.exits.size() == kinds.size(),
            place, ": none of ", codes.levels.listed(),
            " is known to mean censored; say which with --censored, or name them all with --exits");
    for (const Index code : codes.codes) of_row.push_back(code < 0 ? blank : kinds[to_size(code)]);
  }

 private:
  Index exit_of(const std::string& code, const DataTableOptions& options,
                const std::string& place) {
    const auto is_it = [&](const std::string& given) { return same_code(given, code); };
    const bool censored = std::ranges::any_of(options.censored, is_it);
    for (const auto& [given, name] : options.exits)
      if (is_it(given)) {
        require(!censored, place, ": ", in_quotes(code), " is both censored and an exit");
        return exits.add(name);
      }
    if (censored || (options.censored.empty() && (parse_flag(code) == false || is_it("censored"))))
      return dbn::Outcome::censored;
    require(!suggests_censoring(code) && parse_flag(code) != false, place, ": ", in_quotes(code),
            " may mean censored; list it with --censored, or name it as an event with --exits");
    return exits.add(parse_decimal(code) ? "event " + code : code);
  }
};

class FollowUpReader {
 public:
  /// `times` is the column of follow-up, or is empty if there is none.
  FollowUpReader(const Csv& csv, const DataTableOptions& options, const std::vector<double>& visits,
                 std::vector<double> times, bool dated)
      : csv_(&csv),
        event_(csv.column(options.event)),
        time_(times.empty() ? event_ : csv.column(options.time)),
        codes_(csv, event_, options),
        visits_(&visits),
        times_(std::move(times)),
        origin_(options.time_from) {
    require(origin_ == FollowUpOrigin::unstated || (!times_.empty() && !dated),
            "--time-from needs a column of follow-up that holds numbers");
    if (dated) origin_ = FollowUpOrigin::zero;
  }

  /// With no column of follow-up, the rows from a subject's exit on are taken out of `subjects`.
  [[nodiscard]] dbn::Outcome read(RowsOfSubjects& subjects) {
    if (!times_.empty() && origin_ == FollowUpOrigin::unstated) origin_ = origin_shown(subjects);
    dbn::Outcome outcome{.name = csv_->name(event_), .exits = codes_.exits};
    for (std::vector<Index>& rows : subjects) {
      const auto exit = first_exit(rows);
      outcome.exit.push_back(exit == rows.end() ? dbn::Outcome::censored : code(*exit));
      if (!times_.empty()) {
        require(std::ranges::any_of(rows, [&](Index r) { return code(r) != EventCodes::blank; }),
                csv_->place(rows.back(), event_),
                ": no row says how the subject's follow-up ended");
        outcome.end.push_back(end_of(rows, exit == rows.end() ? rows.back() : *exit));
        continue;
      }
      require(
          exit != rows.begin(), csv_->place(rows[0], event_),
          ": the subject has the event at their first visit; if it came later, give the column ",
          "that says when with --time");
      outcome.end.push_back(visit(exit == rows.end() ? rows.back() : *exit));
      rows.erase(exit, rows.end());
    }
    return outcome;
  }

  /// Whether some subject has several rows, and most rows last until the next begins, or most of
  /// the way there: a row may be lost, or start on the day after the last one stopped.
  [[nodiscard]] bool rows_adjoin(const RowsOfSubjects& subjects) const {
    if (times_.empty() || origin_ != FollowUpOrigin::zero) return false;
    Index lead = 0;
    for (const std::vector<Index>& rows : subjects)
      for (std::size_t i = 1; i < rows.size(); ++i) {
        const double start = visit(rows[i - 1]), stop = time(rows[i - 1]), next = visit(rows[i]);
        lead += stop <= next && stop - start > next - stop ? 1 : -1;
      }
    return lead > 0;
  }

 private:
  /// Times that are counted from each visit were rounded, so their ends may differ by this share of
  /// the time that the visits span.
  static constexpr double rounding = 0.05;

  [[nodiscard]] Index code(Index row) const { return codes_.of_row[to_size(row)]; }
  [[nodiscard]] double visit(Index row) const { return (*visits_)[to_size(row)]; }
  [[nodiscard]] double time(Index row) const { return times_[to_size(row)]; }

  [[nodiscard]] std::vector<Index>::iterator first_exit(std::vector<Index>& rows) const {
    const auto exit = std::ranges::find_if(rows, [&](Index row) { return code(row) >= 0; });
    for (auto later = exit; later != rows.end(); ++later)
      if (code(*later) != code(*exit) && code(*later) != EventCodes::blank)
        refuse(csv_->place(*later, event_), ": this contradicts the subject's event on line ",
               csv_->line(*exit), ", which ends follow-up");
    return exit;
  }

  [[nodiscard]] std::vector<Index> timed(std::vector<Index> rows) const {
    const Index last = rows.back();
    std::erase_if(rows, [&](Index row) { return std::isnan(time(row)); });
    require(!rows.empty(), csv_->place(last, time_),
            ": no row says when the subject's follow-up ended");
    return rows;
  }

  /// Whether each row lasts until the next visit, as in a table of (start, stop] intervals.
  [[nodiscard]] bool are_intervals(const std::vector<Index>& rows) const {
    for (std::size_t i = 1; i < rows.size(); ++i)
      if (!(time(rows[i - 1]) > visit(rows[i - 1]) && time(rows[i - 1]) <= visit(rows[i])))
        return false;
    return true;
  }

  /// A column that falls as the visits pass counts from each of them. One that stays the same may
  /// count from 0 or from the first visit, which only agree if that is at 0.
  [[nodiscard]] FollowUpOrigin origin_shown(const RowsOfSubjects& subjects) const {
    double span = 0, fall = 0;
    bool start_at_zero = true, timed_at_zero = true;
    for (const std::vector<Index>& all : subjects) {
      const std::vector<Index> rows = timed(all);
      span += visit(rows.back()) - visit(rows[0]);
      fall += time(rows[0]) - time(rows.back());
      start_at_zero = start_at_zero && visit(all[0]) == 0;
      timed_at_zero = timed_at_zero && visit(rows[0]) == 0;
    }
    if (fall > span / 2) return FollowUpOrigin::visit;
    require(span > 0 ? start_at_zero || fall < 0 : timed_at_zero, csv_->place(-1, time_),
            ": say what the follow-up counts from, with --time-from zero, first-visit or visit");
    return FollowUpOrigin::zero;
  }

  [[nodiscard]] double end_of(const std::vector<Index>& all, Index exit_row) const {
    const std::vector<Index> rows = timed(all);
    const auto end_in = [&](Index row) {
      if (origin_ == FollowUpOrigin::zero) return time(row);
      return time(row) + visit(origin_ == FollowUpOrigin::visit ? row : all[0]);
    };
    const double end = end_in(rows.back());
    const double slack =
        origin_ == FollowUpOrigin::visit ? rounding * (visit(rows.back()) - visit(rows[0])) : 0;
    const bool intervals =
        origin_ == FollowUpOrigin::zero && exit_row == all.back() && are_intervals(rows);
    for (const Index row : rows)
      if (!intervals && std::abs(end_in(row) - end) > slack)
        refuse(csv_->place(row, time_), ": the subject's follow-up ends at another time on line ",
               csv_->line(rows.back()));
    if (end < visit(all.back()))
      refuse(csv_->place(rows.back(), time_),
             ": follow-up ends before the subject's visit on line ", csv_->line(all.back()));
    return end;
  }

  const Csv* csv_;
  Index event_, time_;
  EventCodes codes_;
  const std::vector<double>* visits_;
  std::vector<double> times_;
  FollowUpOrigin origin_;
};

}  // namespace sojourn::detail
