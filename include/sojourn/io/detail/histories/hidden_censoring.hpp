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
         word.starts_with("zensi") || word == "999" || std::ranges::count(words, word) > 0 ||
         std::ranges::any_of(starts, [&](std::string_view s) { return word.starts_with(s); });
}

/// What a cohort shows of how its histories end.
struct HistoryEnds {
  std::vector<std::optional<Index>> entered;  ///< For each state that nobody stays in, a record.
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
    for (const Stay& stay : cohort.stays()) entered[to_size(stay.from)].reset();
    if (loops_on) last_loop.reset();
  }
};

/// Refuses an absorbing state that may be a word for censoring, unless it is `declared`. Where the
/// file shows no censoring at all, that is any one of two or more.
inline void refuse_hidden_censoring(const Histories& cohort, bool marks_censoring,
                                    const std::vector<std::string>& declared) {
  const HistoryEnds ends(cohort);
  const Labels& states = cohort.states();
  const bool shown = marks_censoring || ends.censored;
  constexpr auto advice =
      "; if so name it as the code for censoring (--censored), and if not as an absorbing state "
      "(--absorbing)";
  Labels absorbing, doubtful;
  for (Index state = 0; state < states.size(); ++state) {
    const std::string& name = states[state];
    const auto record = ends.entered[to_size(state)];
    if (!record) continue;
    absorbing.add(name);
    if (std::ranges::count(declared, name) > 0) continue;
    if (suggests_censoring(name) || (name == "0" && !shown))
      refuse(cohort.source().place(*record), ": a move to ", in_quotes(name), " may mean censored",
             advice);
    doubtful.add(name);
  }
  if (shown) return;
  if (ends.last_loop)
    refuse(cohort.source().place(*ends.last_loop),
           ": a last move from a state to itself may mean censored; if so leave 'to' empty, and if "
           "not say that no code means it (--censored -)");
  if (absorbing.size() > 1 && doubtful.size() > 0)
    refuse(cohort.source().place(*ends.entered[to_size(states.index(doubtful[0]))]),
           ": no stay is censored, and histories end in ", absorbing.listed(),
           ". If one of these means censored, name it as the code for that (--censored); if none "
           "does, name them all as absorbing states (--absorbing)");
}

/// Refuses a state that is declared absorbing, but is unknown or is stayed in.
inline void check_absorbing(const Histories& cohort, const std::vector<std::string>& declared) {
  for (const std::string& name : declared) {
    const Index state = cohort.states().index(name, "absorbing state");
    for (const Stay& stay : cohort.stays())
      if (stay.from == state && stay.to != Stay::censored)
        refuse(cohort.source().place(stay.record), ": ", in_quotes(name),
               " is declared absorbing, but is left");
  }
}

}  // namespace sojourn::detail
