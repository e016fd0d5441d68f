#pragma once
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/stats/histories.hpp>

// Ways of writing "censored" that would pass for events.
namespace sojourn::detail {

/// Whether a state's name reads like the end of follow-up. No such list is complete.
[[nodiscard]] inline bool suggests_censoring(std::string_view name) {
  constexpr std::array<std::string_view, 11> starts{"alive",   "stillalive", "lostto",    "losstof",
                                                    "withdr",  "endof",      "eventfree", "noevent",
                                                    "dropout", "emigrat",    "lastseen"};
  constexpr std::array<std::string_view, 10> words{"lost", "ltfu", "lfu",     "eos",        "eof",
                                                   "cnsr", "cens", "ongoing", "droppedout", "99"};
  const std::string word = letters_and_digits(name);
  return may_be_missing(name) || word.find("censor") < word.size() || word.starts_with("censur") ||
         word.starts_with("zensi") || word == "999" || std::ranges::contains(words, word) ||
         std::ranges::any_of(starts, [&](std::string_view s) { return word.starts_with(s); });
}

/// What a cohort shows of how its histories end.
struct HistoryEnds {
  std::vector<std::optional<Index>> entered;  ///< For each state, a record that ends in it.
  std::optional<Index> last_loop;  ///< A last move to the same state, if no other move is so.
  bool censored = false;

  explicit HistoryEnds(const Histories& cohort) : entered(to_size(cohort.states().size())) {
    bool loops_on = false;
    for (Index subject = 0; subject < cohort.subjects(); ++subject) {
      const auto stays = cohort.stays(subject);
      for (const Stay& stay : stays.first(stays.size() - 1)) loops_on |= stay.to == stay.from;
      const Stay& last = stays.back();
      censored |= last.to == Stay::censored;
      if (last.to == last.from && !last_loop) last_loop = last.record;
      if (last.to != Stay::censored && !entered[to_size(last.to)])
        entered[to_size(last.to)] = last.record;
    }
    if (loops_on) last_loop.reset();
  }
};

/// Refuses an absorbing state that may be a word for censoring, unless it is `declared`. Where the
/// file shows no censoring at all, that is any one of two or more. Without a column `from`, such a
/// word would also be stayed in, so every state that ends a history is in doubt.
inline void refuse_hidden_censoring(const Histories& cohort, bool marks_censoring, bool has_from,
                                    const std::vector<std::string>& declared) {
  const HistoryEnds ends(cohort);
  const Labels& states = cohort.states();
  const bool shown = marks_censoring || ends.censored;
  const auto otherwise = [](bool stayed_in) {
    return stayed_in ? "say that no word does (--censored -)"
                     : "declare the absorbing states (--absorbing)";
  };
  Labels endings, doubtful;
  bool any_stayed_in = false;
  for (Index state = 0; state < states.size(); ++state) {
    const std::string& name = states[state];
    const auto record = ends.entered[to_size(state)];
    const bool stayed_in = !cohort.places_in(state).empty();
    if (!record || (stayed_in && has_from)) continue;
    endings.add(name);
    if (std::ranges::contains(declared, name)) continue;
    if (suggests_censoring(name) || (name == "0" && !shown))
      refuse(cohort.place(*record), ": a move to ", in_quotes(name),
             " may mean censored; if so name it as the code for that (--censored), and if not ",
             otherwise(stayed_in));
    doubtful.add(name);
    any_stayed_in |= stayed_in;
  }
  if (shown) return;
  if (ends.last_loop)
    refuse(cohort.place(*ends.last_loop),
           ": a last move from a state to itself may mean censored; if so leave 'to' empty, and if "
           "not ",
           otherwise(true));
  if (endings.size() > 1 && doubtful.size() > 0)
    refuse(
        cohort.place(ends.entered[to_size(states.index(doubtful[0]))].value_or(0)),
        ": no stay is censored, and histories end in ", endings.listed(),
        "; if one of these means censored, name it as the code for that (--censored), and if not ",
        otherwise(any_stayed_in));
}

/// Refuses a state that is declared absorbing, but is unknown or is left.
inline void check_absorbing(const Histories& cohort, const std::vector<std::string>& declared) {
  for (const std::string& name : declared) {
    const Index state = cohort.states().index(name, "absorbing state");
    for (const StayPlace place : cohort.places_in(state))
      if (const Stay& stay = cohort.stays()[place.stay]; stay.to != Stay::censored)
        refuse(cohort.place(stay.record), ": ", in_quotes(name),
               " is declared absorbing, but is left");
  }
}

}  // namespace sojourn::detail
