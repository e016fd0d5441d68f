#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/fields.hpp>

// Columns that nobody asked for, but that would change the answer if they meant what they seem to.
namespace sojourn {

/// Something that a column may hold, and the names that such columns go by.
struct ColumnRole {
  std::string_view holds;
  std::vector<std::string_view> names;  ///< In lower case, without spaces or punctuation.

  [[nodiscard]] bool matches(std::string_view name) const {
    return std::ranges::contains(names, letters_and_digits(name));
  }

  [[nodiscard]] static ColumnRole weight() {
    return {"weights",
            {"weight",         "weights",     "wt",      "wts",       "wgt",        "w",
             "count",          "counts",      "freq",    "frequency", "n",          "ipw",
             "iptw",           "ipcw",        "pweight", "fweight",   "caseweight", "sampleweight",
             "samplingweight", "surveyweight"}};
  }
  [[nodiscard]] static ColumnRole censoring() {
    return {"marks of censoring",
            {"status", "event", "censor", "censored", "censoring", "cens", "cnsr", "iscensored",
             "observed", "delta"}};
  }
  [[nodiscard]] static ColumnRole entry() {
    return {"times of entry",
            {"entry", "start", "tstart", "t0", "time0", "enter", "entrytime", "starttime",
             "entryage", "ageatentry", "truncation", "ltrunc"}};
  }
  [[nodiscard]] static ColumnRole upper() {
    return {"upper limits of the times", {"upper", "time2", "right", "upperbound", "upperlimit"}};
  }
};

/// The columns outside `used` whose names suggest the role.
[[nodiscard]] inline std::vector<Index> unused_columns(const Csv& csv, std::span<const Index> used,
                                                       const ColumnRole& role) {
  std::vector<Index> found;
  for (Index column = 0; column < csv.columns(); ++column)
    if (role.matches(csv.name(column)) && !std::ranges::contains(used, column))
      found.push_back(column);
  return found;
}

/// Adds for each such column: "a.csv, line 1, column 'wt': the column is not used; if it holds
/// weights, " and then the `advice`.
inline void warn_of_unused(const Csv& csv, std::span<const Index> used, const ColumnRole& role,
                           std::string_view advice, std::vector<std::string>& warnings) {
  for (const Index column : unused_columns(csv, used, role))
    warnings.push_back(text(csv.place(-1, column), ": the column is not used; if it holds ",
                            role.holds, ", ", advice));
}

}  // namespace sojourn
