#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <sojourn/io/fields.hpp>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace tutorial {

using Words = std::vector<std::string>;

/// Brackets and commas part words as spaces do, and a sentence's full stop is dropped.
Words words_of(std::string line) {
  std::ranges::replace_if(line, [](char c) { return c == '(' || c == ')' || c == ','; }, ' ');
  std::istringstream stream(line);
  Words words;
  for (std::string word; stream >> word;)
    words.push_back(word.ends_with('.') ? word.substr(0, word.size() - 1) : word);
  return words;
}

/// A number may differ by one in its last digit, or in its fourth, on another machine.
bool says_the_same(const std::string& quoted, const std::string& printed) {
  const auto a = sojourn::parse_number(quoted), b = sojourn::parse_number(printed);
  if (!a || !b) return quoted == printed;
  const std::size_t point = quoted.find('.'), end = std::min(quoted.find('e'), quoted.size());
  const double power = end < quoted.size() ? std::stod(quoted.substr(end + 1)) : 0.0;
  const double last =
      point < end ? std::pow(10.0, power - static_cast<double>(end - point - 1)) : 0.0;
  return std::abs(*a - *b) <= std::max(1.01 * last, 5e-4 * std::abs(*a));
}

bool has_line(const std::string& output, const Words& quoted) {
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);)
    if (std::ranges::equal(quoted, words_of(line), says_the_same)) return true;
  return false;
}

/// Follows the page: runs each command, and holds the blocks and sentences after it to its output.
class Reader {
 public:
  Reader() {
    std::filesystem::create_directory_symlink(in_repository("examples"), scratch_.path("examples"));
  }

  void read(const std::string& line) {
    INFO(line);
    if (line.starts_with("```")) {
      block_ = line.substr(3);
    } else if (block_ == "sh") {
      add_to_command(line);
    } else if ((block_ == "text" || block_ == "csv") && !line.empty()) {
      INFO(output_);
      const Words quoted = words_of(line);
      CHECK(has_line(block_ == "text" ? output_ : inputs_, quoted));
      shown_.insert_range(quoted);
    } else if (block_.empty()) {
      for (const std::string& word : words_of(line))
        if (word.contains('.') && sojourn::parse_number(word)) in_prose.insert(word);
    }
  }

  [[nodiscard]] bool has_shown(const std::string& number) const {
    return shown_.contains(number) || shown_.contains("-" + number);
  }

  int commands = 0;
  std::set<std::string> in_prose;

 private:
  static std::string data(const std::string& name) {
    std::ostringstream content;
    content << std::ifstream(in_repository("examples/data/" + name)).rdbuf();
    return content.str();
  }

  void add_to_command(const std::string& line) {
    std::istringstream stream(line);
    command_.insert(command_.end(), std::istream_iterator<std::string>(stream), {});
    if (!command_.empty() && command_.back() == "\\") return command_.pop_back();
    if (!command_.empty() && command_[0] == "sojourn") {
      const ProgramRun run =
          run_sojourn({command_.begin() + 1, command_.end()}, "cd '" + scratch_.path() + "' &&");
      INFO(run.err);
      REQUIRE(run.status == 0);
      output_ = run.out;
      ++commands;
    }
    command_.clear();
  }

  Scratch scratch_;
  std::string block_, output_;
  std::string inputs_ =
      data("colon_patients.csv") + data("colon_invented_rewards.csv") + data("colon.csv");
  Words command_;
  std::set<std::string> shown_;
};

}  // namespace tutorial

TEST_CASE("the tutorial's commands print what it shows, and its sentences quote only that") {
  tutorial::Reader reader;
  std::ifstream page(in_repository("docs/tutorial.md"));
  for (std::string line; std::getline(page, line);) reader.read(line);
  CHECK(reader.commands >= 6);
  for (const std::string& number : reader.in_prose) {
    INFO(number);
    CHECK(reader.has_shown(number));
  }
}
