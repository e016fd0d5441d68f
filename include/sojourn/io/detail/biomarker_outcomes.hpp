#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/egps/outcomes.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/detail/histories/hidden_censoring.hpp>
#include <sojourn/stats/covariate.hpp>

// The columns of a table of biomarkers that are not measures.
namespace sojourn::detail {

/// Whether two codes are one: as numbers if they are, and else whatever their letter case.
[[nodiscard]] inline bool same_code(std::string_view a, std::string_view b) {
  const auto number = parse_decimal(a);
  return number ? number == parse_decimal(b) : lower_case(a) == lower_case(b);
}

/// A column's categories in order, numbers by their value. "1" and "1.0" are one.
[[nodiscard]] inline Categories sorted_categories(const Csv& csv, Index column, Index most) {
  NameReader reader(csv, {.missing = true});
  Categories result{.codes = std::vector<Index>(to_size(csv.rows()))};
  for (Index row = 0; Index& code : result.codes) {
    code = reader.read(row, column);
    if (code >= most)
      refuse<LimitError>(csv.place(row, column), ": the column has more than ", most, " values");
    ++row;
  }
  std::multimap<std::pair<double, std::string>, Index> ranked;
  for (Index code = 0; const std::string& name : reader.names()) {
    const auto number = parse_decimal(name);
    const bool is_exact = number && std::abs(*number) < 0x1p53;  // longer codes stay as written
    ranked.emplace(std::pair(number.value_or(infinity), is_exact ? "" : name), code++);
  }
  std::vector<Index> place(ranked.size());
  for (const auto& [key, code] : ranked)
    place[to_size(code)] =
        result.levels.add(key.second.empty() ? number_as_level(key.first) : key.second);
  for (Index& code : result.codes) code = code < 0 ? code : place[to_size(code)];
  return result;
}

/// Flags, or two codes of which `positive` is type '+'.
[[nodiscard]] inline std::vector<egps::Status> read_status(const Csv& csv, Index column,
                                                           const std::string& positive) {
  std::vector<egps::Status> status;
  const auto add = [&](bool missing, bool is_positive) {
    const auto type = is_positive ? egps::Status::positive : egps::Status::negative;
    status.push_back(missing ? egps::Status::unknown : type);
  };
  if (positive.empty()) {
    try {
      for (const double flag : flags(csv, column, {.missing = true}))
        add(std::isnan(flag), flag == 1);
    } catch (const InputError& error) {
      refuse(error.what(), "; or say which value is type '+' with --positive");
    }
    return status;
  }
  const Categories found = sorted_categories(csv, column, 20);
  const auto wanted = std::ranges::find_if(
      found.levels, [&](const std::string& level) { return same_code(level, positive); });
  require(found.levels.size() <= 2 && wanted != found.levels.end(), csv.place(-1, column),
          ": a status has two values, one of them ", in_quotes(positive), ", but these are ",
          found.levels.listed());
  for (const Index code : found.codes) add(code < 0, code == wanted - found.levels.begin());
  return status;
}

/// For each code of an event column, its exit, which joins `exits`, or `censored`.
[[nodiscard]] inline std::vector<Index> exit_of_codes(
    const Labels& codes, const std::string& censored,
    const std::map<std::string, std::string>& names, Labels& exits) {
  std::vector<Index> exit_of;
  for (const std::string& code : codes) {
    const bool no_exit = censored.empty() ? parse_flag(code) == false || same_code(code, "censored")
                                          : same_code(code, censored);
    std::string name = parse_decimal(code) ? "event " + code : code;
    if (parse_flag(code) == true && codes.size() <= 2) name = "event";
    for (const auto& [known, given] : names)
      if (same_code(known, code)) name = given;
    exit_of.push_back(no_exit ? egps::FollowUp::censored : exits.add(name));
  }
  return exit_of;
}

/// Stands for a blank event until a subject's other rows have been seen.
inline constexpr Index blank_event = -2;

/// A row that lacks its event has `blank_event`.
inline void read_follow_up(const Csv& csv, Index time, Index event, const std::string& censored,
                           const std::map<std::string, std::string>& names,
                           egps::Outcomes& outcomes) {
  const Categories ends = sorted_categories(csv, event, 20);
  const std::vector<Index> exit_of = exit_of_codes(ends.levels, censored, names, outcomes.exits);
  const bool all_named = std::ssize(names) == ends.levels.size();
  require(exit_of.size() < 2 || all_named || std::ranges::min(exit_of) < 0, csv.place(-1, event),
          ": none of ", ends.levels.listed(),
          " is known to mean censored; say which with --censored, or name them all with --exits");
  for (const auto& name : names)
    require(outcomes.exits.find(name.second).has_value(), csv.place(-1, event), ": no event is ",
            in_quotes(name.first), " among ", ends.levels.listed());

  for (Index code = 0; code < ends.levels.size(); ++code) {
    const std::string& word = ends.levels[code];
    const auto names_it = [&](const auto& name) { return same_code(name.first, word); };
    if (exit_of[to_size(code)] >= 0 && (suggests_censoring(word) || parse_flag(word) == false) &&
        std::ranges::none_of(names, names_it))
      refuse(csv.place(std::ranges::find(ends.codes, code) - ends.codes.begin(), event), ": ",
             in_quotes(word),
             " may mean censored; write one code for that and give it with --censored, or name "
             "this one as an event with --exits");
  }

  for (Index row = 0; const Index code : ends.codes) {
    const double wait = csv.number(row, time, {.missing = true});
    if (wait < 0) refuse(csv.place(row, time), ": the time is negative");
    outcomes.follow_up.push_back(
        {.time = wait, .exit = code < 0 ? blank_event : exit_of[to_size(code)]});
    ++row;
  }
}

/// A blank event says that nothing has happened yet, if a later row of the subject has one.
/// Otherwise the row has no record.
inline void settle_blank_events(const egps::Samples& samples, egps::Outcomes& outcomes) {
  std::vector<double> last_known(to_size(samples.subjects()), -infinity);
  const auto when = [&](Index row) {
    return outcomes.visit.empty() ? 0.0 : outcomes.visit[to_size(row)];
  };
  for (Index row = 0; const egps::FollowUp& record : outcomes.follow_up) {
    double& last = last_known[to_size(samples.subject(row))];
    if (record.exit != blank_event) last = std::max(last, when(row));
    ++row;
  }
  for (Index row = 0; egps::FollowUp& record : outcomes.follow_up) {
    const bool is_followed = when(row) < last_known[to_size(samples.subject(row))];
    if (record.exit == blank_event) record = {.time = is_followed ? record.time : undefined};
    ++row;
  }
}

/// The first row whose subject has an earlier row at the same time, or that has no time; or -1.
[[nodiscard]] inline Index first_unordered_visit(const egps::Samples& samples,
                                                 const std::vector<double>& visit) {
  std::set<std::pair<Index, double>> seen;
  for (Index row = 0; const double when : visit) {
    if (std::isnan(when) || !seen.emplace(samples.subject(row), when).second) return row;
    ++row;
  }
  return -1;
}

}  // namespace sojourn::detail
