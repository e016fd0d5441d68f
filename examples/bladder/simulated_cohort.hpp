#pragma once
#include <deque>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/laws/weibull.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::examples {

/// A simulated cohort with exactly the counts that Rubio and others give. They print no times, so
/// these are drawn from laws that we assumed, in years.
inline Histories cohort_with_the_papers_counts() {
  struct Outcome {
    int patients;
    const char* first;   // how the stay in "disease_free" ends; "" is censored
    const char* second;  // and that in "recurrence"; null if they were lost at the recurrence
  };
  const std::vector<Outcome> outcomes{{499, "", nullptr},
                                      {24, "progression", nullptr},
                                      {63, "recurrence", nullptr},
                                      {17, "recurrence", "progression"},
                                      {226, "recurrence", "second_recurrence"},
                                      {128, "recurrence", ""}};
  Random random(2014);
  const auto stay_before = [&](const std::string& end) {
    if (end.empty()) return sample(Weibull(1.3, 4.0), random);
    return sample(end == "progression" ? Weibull(1.1, 2.2) : Weibull(1.1, 1.5), random);
  };

  std::deque<std::string> ids;
  std::vector<Record> records;
  for (const auto& [patients, first, second] : outcomes) {
    for (int i = 0; i < patients; ++i) {
      const std::string& id = ids.emplace_back(std::to_string(ids.size() + 1));
      const double exit = stay_before(first);
      records.push_back({id, "disease_free", first, 0, exit});
      if (second != nullptr)
        records.push_back({id, "recurrence", second, exit, exit + stay_before(second)});
    }
  }
  return Histories(records);
}

}  // namespace sojourn::examples
