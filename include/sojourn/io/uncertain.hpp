#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/prognosis/uncertain.hpp>
#include <sojourn/stats/confidence.hpp>

// An uncertain value as text, such as "gamma(mean=900 sd=100)".
namespace sojourn {
namespace detail {

/// One way to state a distribution.
struct UncertainForm {
  std::string_view family;
  std::vector<std::string> names;
  Uncertain (*make)(const std::vector<double>& values);
  bool is_usual = false;  ///< Everyone means this one, so the names may be left out.
};

/// The deviation of a normal distribution with these 95% limits.
[[nodiscard]] inline double sd_of_limits(double centre, double lower, double upper) {
  require(lower < centre && centre < upper,
          "the value must lie between its lower and upper limits");
  return (upper - lower) / (2 * normal_margin(0.95));
}

[[nodiscard]] inline const std::vector<UncertainForm>& uncertain_forms() {
  using Values = const std::vector<double>&;
  static const std::vector<UncertainForm> forms{
      {"normal", {"mean", "sd"}, [](Values v) { return Uncertain::normal(v[0], v[1]); }, true},
      {"normal",
       {"mean", "lower", "upper"},
       [](Values v) { return Uncertain::normal(v[0], sd_of_limits(v[0], v[1], v[2])); }},
      {"beta",
       {"alpha", "beta"},
       [](Values v) {
         require(v[0] > 0 && v[1] > 0, "alpha and beta must be positive");
         require(v[0] + v[1] > 1,
                 "if these are a mean and a deviation, write beta(mean=... sd=...), as also for so "
                 "small an alpha and beta");
         const double mean = v[0] / (v[0] + v[1]);
         return Uncertain::beta(mean, std::sqrt(mean * (1 - mean) / (v[0] + v[1] + 1)));
       },
       true},
      {"beta", {"mean", "sd"}, [](Values v) { return Uncertain::beta(v[0], v[1]); }},
      {"gamma", {"mean", "sd"}, [](Values v) { return Uncertain::gamma(v[0], v[1]); }},
      {"gamma",
       {"shape", "scale"},
       [](Values v) { return Uncertain::gamma(v[0] * v[1], std::sqrt(v[0]) * v[1]); }},
      {"gamma",
       {"shape", "rate"},
       [](Values v) { return Uncertain::gamma(v[0] / v[1], std::sqrt(v[0]) / v[1]); }},
      {"lognormal", {"median", "sigma"}, [](Values v) { return Uncertain::lognormal(v[0], v[1]); }},
      {"lognormal",
       {"mu", "sigma"},
       [](Values v) { return Uncertain::lognormal(std::exp(v[0]), v[1]); }},
      {"lognormal",
       {"mean", "sd"},
       [](Values v) { return Uncertain::lognormal_with_mean(v[0], v[1]); }},
      {"lognormal",
       {"median", "lower", "upper"},
       [](Values v) {
         return Uncertain::lognormal(v[0],
                                     sd_of_limits(std::log(v[0]), std::log(v[1]), std::log(v[2])));
       }},
      {"uniform",
       {"lower", "upper"},
       [](Values v) { return Uncertain::uniform(v[0], v[1]); },
       true}};
  return forms;
}

/// The words between the brackets. Spaces, semicolons, commas and equals signs part them; but where
/// the numbers have names, a comma between two digits is a decimal mark.
[[nodiscard]] inline std::vector<std::string> argument_words(std::string_view inside, bool named) {
  const auto is_digit = [&](std::size_t i) {
    return i < inside.size() && inside[i] >= '0' && inside[i] <= '9';
  };
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < inside.size(); ++i) {
    const bool is_mark = named && inside[i] == ',' && i > 0 && is_digit(i - 1) && is_digit(i + 1);
    if (is_mark || !std::string_view(" \t;,=").contains(inside[i]))
      words.back() += inside[i];
    else
      words.emplace_back();
  }
  std::erase(words, "");
  return words;
}

[[nodiscard]] inline double argument_value(const std::string& word) {
  const auto value = parse_decimal(word);
  if (!value) refuse(in_quotes(word), " is not a number");
  require(doubtful_mark(word) != ',', "the comma in ", in_quotes(word),
          " may part thousands or decimals; leave it out, or write a point");
  return *value;
}

}  // namespace detail

/// A number, or a distribution such as beta(80 20) or lognormal(median=0.7 lower=0.5 upper=0.98).
[[nodiscard]] inline Uncertain parse_uncertain(std::string_view written) {
  const std::string word = lower_case(trimmed(written));
  const std::size_t open = word.find('(');
  if (open == std::string::npos || !word.ends_with(')')) return detail::argument_value(word);
  const std::string family = letters_and_digits(word.substr(0, open));
  const bool named = word.contains('=');
  const std::vector<std::string> words =
      detail::argument_words(word.substr(open + 1, word.size() - open - 2), named);

  std::string choices;
  for (const detail::UncertainForm& form : detail::uncertain_forms()) {
    if (form.family != family) continue;
    std::vector<double> values;
    choices += text(choices.empty() ? "" : " or ", family, "(");
    for (std::size_t k = 0; const std::string& name : form.names) {
      choices += text(k > 0 ? " " : "", name, "=...");
      const std::size_t place =
          named ? to_size(std::ranges::find(words, name) - words.begin()) + 1 : k;
      if (place < words.size() && (named || form.is_usual))
        values.push_back(detail::argument_value(words[place]));
      ++k;
    }
    if (values.size() == form.names.size() && words.size() == (named ? 2 : 1) * values.size())
      return form.make(values);
    choices += ")";
  }
  refuse(in_quotes(written), " is not ",
         choices.empty() ? "a number, nor a normal, beta, gamma, lognormal or uniform distribution"
                         : choices);
}

/// The same from a cell, whose place a refusal names.
[[nodiscard]] inline Uncertain uncertain_cell(const Csv& csv, Index row, Index column) {
  if (!csv.cell(row, column).contains('(')) return csv.number(row, column);
  try {
    return parse_uncertain(csv.cell(row, column));
  } catch (const InputError& error) {
    refuse(csv.place(row, column), ": ", error.what());
  }
}

}  // namespace sojourn
