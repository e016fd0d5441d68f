#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// What the time of a row is the time of.
enum class Dating : std::uint8_t {
  visit,  ///< The state was seen then, and was entered at some time before.
  entry,  ///< The state was entered then, from one that is not known.
  move,   ///< The subject stayed in the state of the row before until then.
};

/// One row of one subject, as a user writes it.
struct Visit {
  std::string_view id{};
  double time = 0.0;
  /// A state, a set such as "mild|severe" or "alive", or nothing if none was recorded.
  std::string_view state{};
  Dating dating = Dating::visit;
  /// The calendar time from which the subject's times count, in their unit; 0 if none is known.
  double origin = 0.0;
};

/// A row whose record is an index into `Visits::readings()`.
struct VisitRow {
  double time = 0.0;
  Index reading = 0;
  Dating dating = Dating::visit;
};

/// Until when a dated death would have had a row, for a survivor whose last row is a visit.
enum class Reporting : std::uint8_t {
  detect,       ///< The times of the deaths tell, and limits allow for what they leave in doubt.
  last_row,     ///< Until that visit.
  end_of_file,  ///< Until the latest time of any row.
};

/// What the words in a column of states mean.
struct VisitOptions {
  /// All the states, in order; it may include some that no row names. By default they are found.
  std::vector<std::string> states{};
  std::vector<std::string> exact{};  ///< The states whose entry is dated exactly.
  /// If `exact` is empty, a state that ends follow-up counts as exact when its rows do not keep to
  /// the schedule of the visits.
  bool detect_exact = true;
  /// The states that end follow-up, as death does. By default their names and their rows tell.
  std::vector<std::string> final{};
  std::map<std::string, std::vector<std::string>> sets{};  ///< Words for "one of these states".
  std::vector<std::string> alive{};  ///< Words besides "alive" for any state that is not final.
  Reporting reporting = Reporting::detect;
};

}  // namespace sojourn
