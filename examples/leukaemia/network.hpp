#pragma once
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include <sojourn/dbn/builder.hpp>

// The dbnBIAL network for chronic lymphocytic leukaemia, in slices of half a year. Its description
// gives the arcs, the logical zeros and ones and a few population figures, but no table. Numbers
// are marked [S] if it states them, [C] if they are calibrated to its figures, and [A] if they are
// assumed for illustration. This is not that program's own model, and is not for clinical use.
namespace leukaemia {

inline constexpr double years_per_slice = 0.5;  // [S]
inline constexpr sojourn::Index horizon = 50;   // [S]

/// Chances in one slice [C]: of each complication's onset, and of dying of it while it lasts.
/// These are the values for a patient who does not age.
struct Risks {
  double transformation = 0.00297;
  double death_transformation = 0.09074;
  double infection = 0.06176;
  double death_infection = 0.05933;
  double cancer = 0.0289;
  double death_cancer = 0.04797;
};

using sojourn::dbn::Definition;
using sojourn::dbn::given;
using sojourn::dbn::previous;
using sojourn::dbn::Row;
using sojourn::dbn::State;

inline Row yes(double chance) { return {1 - chance, chance}; }

/// A complication starts and ends only in the living.
inline Definition complication(const std::string& name, double onset, double persistence) {
  return given({previous(name), previous("Survival")}, [=](State had, State alive) {
    if (alive == "no") return yes(had == "yes" ? 1 : 0);
    return yes(had == "yes" ? persistence : onset);
  });
}

/// A flag that comes on only with its cause, and stays on. It may come on after another death.
inline Definition death_from(const std::string& cause, double risk) {
  return given({previous("Death" + cause), cause}, [=](State was, State present) {
    if (was == "yes") return yes(1);
    return yes(present == "yes" ? risk : 0);
  });
}

/// In the description, Age is that at diagnosis and no table changes, so nobody grows older.
enum class Ageing { none, yearly };

/// [A] Polish mortality at ages 45-64 and over 65, from UN World Population Prospects 2019. By
/// Gompertz's law, its hazard then doubles every nine years [A].
inline Definition other_causes_after(double years) {
  return given({previous("DeathOtherCauses"), "Sex", "Age"}, [=](State was, State sex, State age) {
    if (was == "yes") return yes(1);
    const double men = age == "over65" ? 0.02807 : 0.00603;
    const double women = age == "over65" ? 0.02103 : 0.00245;
    return yes(
        sojourn::dbn::convert_interval(sex == "male" ? men : women, 1, std::exp2(years / 9)));
  });
}

/// A table for each year up to the horizon. The last holds from then on.
inline Definition death_from_other_causes(Ageing ageing) {
  Definition tables = other_causes_after(0);
  for (sojourn::Index year = 1; ageing == Ageing::yearly && 2 * year < horizon; ++year)
    tables = std::move(tables).from(2 * year + 1, other_causes_after(static_cast<double>(year)));
  return tables;
}

inline Row endurance(State was, State transformation, State infections, State cancers,
                     State other) {
  const bool flagged =
      transformation == "yes" || infections == "yes" || cancers == "yes" || other == "yes";
  return yes(was == "yes" && !flagged ? 1 : 0);
}

/// [A] One stage up or down. Transformation means the last stage [S].
inline Row stage(State prognosis, State was, State transformed) {
  if (transformed == "yes") return {0, 0, 1};
  const double up = std::array{0.02, 0.05, 0.15}[prognosis.index()];
  const double down = std::array{0.08, 0.05, 0.01}[prognosis.index()];
  if (was == "rai_0") return {1 - up, up, 0};
  if (was == "rai_I_II") return {down, 1 - up - down, up};
  return {0, down, 1 - down};
}

/// [A] The risks of getting worse grow with the load of disease. They have five decimals.
inline Row performance(State was, State prognosis, State autoimmune, State stage, State infected,
                       State endures) {
  if (was == "death" || endures == "no") return {0, 0, 1};
  const double load = std::array{1, 3, 20}[prognosis.index()] * std::array{1, 2, 4}[stage.index()] *
                      (autoimmune == "yes" ? 1.5 : 1) * (infected == "yes" ? 1.5 : 1);
  const auto rounded = [](double p) { return std::round(p * 1e5) / 1e5; };
  const double death = rounded(load * (was == "good" ? 0.0002 : 0.002));
  const double medium = rounded(was == "good" ? 0.004 * load : 0.9 * (1 - death));
  return {1 - medium - death, medium, death};
}

inline sojourn::dbn::Network network(const Risks& risk = {}, Ageing ageing = Ageing::none) {
  const sojourn::Labels no_yes{"no", "yes"};
  return sojourn::dbn::NetworkBuilder()
      .constant("Sex", {"male", "female"}, {0.6, 0.4})                       // [A]
      .constant("Age", {"upto65", "over65"}, {0.35, 0.65})                   // [A]
      .constant("Prognosis", {"good", "medium", "poor"}, {0.63, 0.3, 0.07})  // [A]
      .node(
          "Autoimmune", no_yes, yes(0.023),  // [A]
          given({previous("Autoimmune")}, [](State had) { return yes(had == "yes" ? 1 : 0.004); }))
      .node("Transformation", no_yes, yes(0),
            complication("Transformation", risk.transformation, 1))
      .node("Infections", no_yes, yes(0.15) /* [S] */,
            complication("Infections", risk.infection, 0.9 /* [A] */))
      .node("OtherCancers", no_yes, yes(0.2) /* [S] */,
            complication("OtherCancers", risk.cancer, 1 /* [A] */))
      .node("DeathTransformation", no_yes, yes(0),
            death_from("Transformation", risk.death_transformation))
      .node("DeathInfections", no_yes, yes(0), death_from("Infections", risk.death_infection))
      .node("DeathOtherCancers", no_yes, yes(0), death_from("OtherCancers", risk.death_cancer))
      .node("DeathOtherCauses", no_yes, yes(0), death_from_other_causes(ageing))
      .node("Endurance", no_yes, yes(1),
            given({previous("Endurance"), "DeathTransformation", "DeathInfections",
                   "DeathOtherCancers", "DeathOtherCauses"},
                  endurance))
      .node("Stage", {"rai_0", "rai_I_II", "rai_III_IV"}, {0.05, 0.56, 0.39},  // [S]
            given({previous("Prognosis"), previous("Stage"), "Transformation"}, stage))
      .node("Performance", {"good", "medium", "death"}, {0.9, 0.1, 0},  // [A]
            given({previous("Performance"), "Prognosis", "Autoimmune", "Stage", "Infections",
                   "Endurance"},
                  performance))
      .node("Survival", no_yes,
            given({"Performance"}, [](State now) { return yes(now == "death" ? 0 : 1); }))
      .node("Death", no_yes,
            given({"Survival"}, [](State alive) { return yes(alive == "no" ? 1 : 0); }))
      .build();
}

}  // namespace leukaemia
