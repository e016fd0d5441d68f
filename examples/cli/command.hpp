#pragma once
#include <algorithm>
#include <concepts>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/io/unicode.hpp>
#include <sojourn/plot/report.hpp>

#include "lists.hpp"

// A subcommand describes its options and returns its results. Only main.cpp parses, prints and
// writes.
namespace sojourn::cli {

/// A table in the columns of a terminal. Being an object, it hides `plot::to_text` from the
/// subcommands' calls.
inline constexpr auto to_text = [](const plot::Table& table) {
  return plot::to_text(table, display_width);
};

/// The options that every subcommand takes.
struct Context {
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
  bool json = false;                 ///< Whether `Output::json` is wanted, and not `Output::text`.
  bool report = false;               ///< Whether `Output::report` is wanted.
  std::vector<std::string> typed{};  ///< The options that the user gave, such as "--from".

  [[nodiscard]] bool given(std::string_view option) const {
    return std::ranges::contains(typed, option);
  }

  /// Refuses any of `options` that was given: "--by has no effect " and then `when`.
  void refuse_given(const std::vector<std::string>& options, std::string_view when) const {
    for (const std::string& option : options)
      require(!given(option), option, " has no effect ", when);
  }
};

struct Output {
  std::string text{};
  Json json = Json::object();
  std::optional<plot::Report> report{};
  std::vector<std::string> warnings{};  ///< For standard error, and the JSON's "warnings".
  std::vector<OutputFile> files{};      ///< Written together with the report, or not at all.

  /// Ends the report, if there is one, with the warnings.
  void report_warnings() {
    if (report && !warnings.empty()) report->heading("Warnings").list(warnings);
  }
};

/// An option such as "--from", or a positional argument such as "INPUT".
struct Option {
  using Setter = std::function<void(const std::string&)>;

  std::string name{}, help{}, heading{};
  std::string value_name{};  ///< Empty for a flag.
  std::string initial{};     ///< The default, as the help shows it.
  Setter set{};
  bool is_required = false;
  std::vector<std::string> needed{}, excluded{};

  Option& required() {
    is_required = true;
    return *this;
  }
  Option& needs(std::string other) {
    needed.push_back(std::move(other));
    return *this;
  }
  Option& excludes(std::string other) {
    excluded.push_back(std::move(other));
    return *this;
  }
  Option& value(std::string shown) {
    value_name = std::move(shown);
    return *this;
  }
};

inline void parse_value(std::string_view word, std::string& target) { target = word; }

template <class Number>
  requires std::is_arithmetic_v<Number>
void parse_value(std::string_view word, Number& target) {
  const auto value = parse_number<Number>(word);
  require(value.has_value(), in_quotes(word), " is not a ",
          std::integral<Number> ? "whole number in range" : "number");
  target = *value;
}

/// A list has commas between its items. Giving the option again adds to it.
template <class T>
void parse_value(std::string_view word, std::vector<T>& target) {
  for (const std::string_view item : split_list(word))
    parse_value(unquoted(item), target.emplace_back());
}

inline void parse_value(std::string_view word, NameList& target) { target.add(word); }

template <class T>
void parse_value(std::string_view word, std::optional<T>& target) {
  parse_value(word, target ? *target : target.emplace());
}

/// A subcommand. The targets of its options must live as long as `run` does.
struct Command {
  std::string name{}, summary{};
  std::function<Output(const Context&)> run{};
  std::string footer{};             ///< Ends the help: the input's layout, an example.
  std::string heading = "Options";  ///< The help lists the next options under this.
  std::deque<Option> options{};
  std::vector<const std::filesystem::path*> inputs{}, outputs{};

  /// Text, a number, a list or an optional one. Its present value is the default.
  template <class T>
  Option& option(const std::string& spelling, T& target, const std::string& help) {
    Option& added = add(spelling, help, [&target, given = false](const std::string& word) mutable {
      if (!std::exchange(given, true)) target = T{};
      parse_value(normalised(word), target);
    });
    if constexpr (Printable<T>) added.initial = text(target);
    if (added.initial == "nan") added.initial.clear();
    return added.value(value_name(target));
  }

  Option& flag(const std::string& spelling, bool& target, const std::string& help,
               bool value = true) {
    return add(spelling, help, [&target, value](const std::string&) { target = value; });
  }

  /// One of some words, each of which stands for a value.
  template <class T>
  Option& choice(const std::string& spelling, T& target,
                 const std::vector<std::pair<std::string, std::type_identity_t<T>>>& words,
                 const std::string& help) {
    std::string all;
    for (const auto& word : words) all.append(all.empty() ? "" : "|").append(word.first);
    Option& added = add(spelling, help, [&target, words, all](const std::string& given) {
      const auto found =
          std::ranges::find(words, lower_case(given), [](const auto& w) { return w.first; });
      require(found != words.end(), in_quotes(given), " is not one of ", all);
      target = found->second;
    });
    for (const auto& [word, value] : words)
      if (value == target) added.initial = word;
    return added.value(all);
  }

  /// A file to read, which no output may replace. The path stays empty if none is given.
  Option& input(const std::string& spelling, std::filesystem::path& target,
                const std::string& help) {
    inputs.push_back(&target);
    return add(spelling, help, file_setter(target)).value("FILE");
  }

  /// A file to write through `Output::files`. It is checked before the work begins.
  Option& output(const std::string& spelling, std::filesystem::path& target,
                 const std::string& help) {
    outputs.push_back(&target);
    return add(spelling, help, file_setter(target)).value("FILE");
  }

 private:
  Option& add(const std::string& spelling, const std::string& help, const Option::Setter& set) {
    return options.emplace_back(
        Option{.name = spelling, .help = help, .heading = heading, .set = set});
  }

  static Option::Setter file_setter(std::filesystem::path& target) {
    return [&target](const std::string& word) {
      require(!word.empty(), "the file name is empty");
      target = word;
    };
  }

  template <class T>
  static std::string value_name(const T&) {
    if constexpr (std::is_arithmetic_v<T>)
      return std::integral<T> ? "N" : "X";
    else if constexpr (std::same_as<T, std::string>)
      return "NAME";
    else if constexpr (std::same_as<T, NameList>)
      return "NAME,...";
    else if constexpr (requires(T list) { list.size(); })
      return value_name(typename T::value_type{}) + ",...";
    else
      return value_name(typename T::value_type{});
  }
};

/// The names of the options from number `first` on.
[[nodiscard]] inline std::vector<std::string> options_since(const Command& command,
                                                            std::size_t first) {
  std::vector<std::string> names;
  for (; first < command.options.size(); ++first) names.push_back(command.options[first].name);
  return names;
}

/// The words for the choices `--unit` and `--date-order`.
[[nodiscard]] inline std::vector<std::pair<std::string, TimeUnit>> time_units() {
  return {{"hours", TimeUnit::hours},
          {"days", TimeUnit::days},
          {"weeks", TimeUnit::weeks},
          {"months", TimeUnit::months},
          {"years", TimeUnit::years}};
}
[[nodiscard]] inline std::vector<std::pair<std::string, DateOrder>> date_orders() {
  return {{"day-first", DateOrder::day_first}, {"month-first", DateOrder::month_first}};
}

Command passage_command();
Command panel_command();
Command fit_command();
Command chain_command();
Command train_command();
Command network_command();
Command learn_command();
Command states_command();

}  // namespace sojourn::cli
