#pragma once
#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/fields.hpp>

// Options that take lists. Commas part the items, and yet a name may hold commas of its own.
namespace sojourn::cli {

/// `item` without the double quotes around it, inside which "" stands for one.
[[nodiscard]] inline std::string unquoted(std::string_view item) {
  item = trimmed(item);
  if (item.size() < 2 || !item.starts_with('"') || !item.ends_with('"')) return std::string(item);
  std::string name;
  for (std::size_t i = 1; i + 1 < item.size(); ++i) {
    if (item[i] == '"') {
      if (item[i + 1] != '"') return std::string(item);  // several quoted parts
      ++i;
    }
    name += item[i];
  }
  return name;
}

/// The parts of `word` between its commas. Those within double quotes part nothing, nor, if
/// `heed_brackets`, do those within brackets of any kind, as in (1,10].
[[nodiscard]] inline std::vector<std::string_view> split_list(std::string_view word,
                                                              bool heed_brackets = true,
                                                              char comma = ',') {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t i = 0; i < word.size(); ++i) {
    std::size_t closing = std::string_view::npos;
    if (word[i] == '"') closing = word.find('"', i + 1);
    if (heed_brackets && (word[i] == '(' || word[i] == '[')) closing = word.find_first_of(")]", i);
    if (closing != std::string_view::npos) i = closing;
    if (word[i] != comma) continue;
    parts.push_back(word.substr(start, i - start));
    start = i + 1;
  }
  parts.push_back(word.substr(start));
  return parts;
}

struct Assignment {
  std::string name, value;
};

/// A list whose commas are only read once the input has said which names exist. A word that is one
/// name is that name; any other is cut in the one way that leaves known names. If there is no such
/// way, it is cut at its commas, so that the caller can refuse the name that is unknown.
class NameList {
 public:
  /// Whether a name can take a value.
  using Fits = std::function<bool(const std::string& name, const std::string& value)>;

  void add(std::string_view word) { words_.emplace_back(trimmed(word)); }
  [[nodiscard]] bool empty() const { return words_.empty(); }

  /// The items, when nothing says which names exist.
  [[nodiscard]] std::vector<std::string> plain() const { return among(Labels()); }

  /// The items as they were typed, less any quotes. They are not checked against `names`.
  template <class Names>
  [[nodiscard]] std::vector<std::string> among(const Names& names) const {
    const Labels known = folded(names);
    const auto is_name = [&](std::string_view item) { return known.find(lower_case(item)); };
    std::vector<std::string> all = items(
        [&](std::string_view item) { return is_name(trimmed(item)) || is_name(unquoted(item)); });
    for (std::string& item : all)
      if (!is_name(item)) item = unquoted(item);
    return all;
  }

  /// Items of the form NAME=VALUE. Without `fits`, a value runs on to the next item's name.
  template <class Names>
  [[nodiscard]] std::vector<Assignment> assignments(const Names& names,
                                                    const Fits& fits = {}) const {
    const Labels known = folded(names);
    const auto read = [&](std::string_view item) { return known_assignment(item, known, fits); };
    std::vector<Assignment> all;
    for (const std::string& item : items([&](std::string_view i) { return read(i).has_value(); })) {
      const std::size_t equals = item.find('=');
      require(equals != std::string::npos, in_quotes(item), " is not of the form NAME=VALUE");
      all.push_back(read(item).value_or(cut_at(item, equals)));
    }
    return all;
  }

 private:
  using IsKnown = std::function<bool(std::string_view)>;

  template <class Names>
  [[nodiscard]] static Labels folded(const Names& names) {
    Labels lower;
    for (const std::string& name : names) lower.add(lower_case(name));
    return lower;
  }

  [[nodiscard]] static Assignment cut_at(std::string_view item, std::size_t equals) {
    return {unquoted(item.substr(0, equals)), unquoted(item.substr(equals + 1))};
  }

  /// The name may hold '=' too, as `age>=65` does, so the longest known one is taken.
  [[nodiscard]] static std::optional<Assignment> known_assignment(std::string_view item,
                                                                  const Labels& names,
                                                                  const Fits& fits) {
    for (std::size_t equals = item.size(); equals-- > 0;) {
      if (item[equals] != '=') continue;
      Assignment read = cut_at(item, equals);
      if (!names.find(lower_case(read.name))) continue;
      const auto parts = split_list(item.substr(equals + 1));
      const auto assigns = [](std::string_view part) { return part.find('=') < part.size(); };
      if (fits ? fits(read.name, read.value)
               : std::none_of(parts.begin() + 1, parts.end(), assigns))
        return read;
    }
    return {};
  }

  [[nodiscard]] std::vector<std::string> items(const IsKnown& is_known) const {
    std::vector<std::string> all;
    for (const std::string& word : words_)
      for (const std::string_view item :
           is_known(word) ? std::vector<std::string_view>{word} : known_items(word, is_known))
        all.emplace_back(trimmed(item));
    return all;
  }

  [[nodiscard]] static std::vector<std::string_view> known_items(std::string_view word,
                                                                 const IsKnown& is_known) {
    constexpr std::size_t most_parts = 20;  // of one item
    const std::vector<std::string_view> parts = split_list(word, false);
    const auto joined = [&](std::size_t first, std::size_t end) {
      const std::size_t from = to_size(parts[first].data() - word.data());
      return word.substr(
          from, to_size(parts[end - 1].data() - word.data()) + parts[end - 1].size() - from);
    };
    // ways[i] counts the readings of the parts from i on, whose first item stops before ends[i].
    std::vector<std::size_t> ways(parts.size() + 1), ends(parts.size());
    ways.back() = 1;
    for (std::size_t first = parts.size(); first-- > 0;)
      for (std::size_t end = first + 1; end <= std::min(parts.size(), first + most_parts); ++end) {
        if (ways[end] == 0 || !is_known(joined(first, end))) continue;
        ways[first] = std::min<std::size_t>(ways[first] + ways[end], 2);
        ends[first] = end;
      }
    if (ways[0] == 0) return split_list(word);
    require(ways[0] == 1, "the list ", in_quotes(word),
            " can be read in two ways; put each name in double quotes, or repeat the option");
    std::vector<std::string_view> found;
    for (std::size_t first = 0; first < parts.size(); first = ends[first])
      found.push_back(joined(first, ends[first]));
    return found;
  }

  std::vector<std::string> words_;  // one for each time that the option was given
};

}  // namespace sojourn::cli
