#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/io/visits.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/steps.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

// The thirteen models that msm fitted.
namespace panel_reference_test {

using namespace sojourn;
using Json = nlohmann::json;

/// "well.2" is the second phase of "well".
std::string state_in(const Json& phase) {
  const std::string name = phase;
  return name.substr(0, name.find('.'));
}
Index phase_in(const Json& phase) { return phase.get<std::string>().ends_with(".2") ? 1 : 0; }

Move move_in(const Json& row) { return {state_in(row["from"]), state_in(row["to"])}; }

class Reference {
 public:
  Reference(const std::string& name, const std::filesystem::path& folder)
      : given_(reference("panel.json")["models"][name]),
        visits_(read_visits(
            folder / (given_["data"].get<std::string>() + ".csv"),
            {.states = {.exact = given_.value("exact_entry", std::vector<std::string>{}),
                        .detect_exact = false}})) {
    for (const Json& row : given_["transitions"])
      if (const Move move = move_in(row);
          move.from != move.to && !std::ranges::contains(options_.moves, move))
        options_.moves.push_back(move);
    for (const Json& row : given_.value("errors", Json::array()))
      options_.misread.push_back({row["true"], row["seen"]});
    const Json covariates = given_.value("covariates", Json::object());
    for (const auto& item : covariates.items()) {
      options_.covariates.push_back(item.key());
      patient_[item.key()] = item.value().get<double>();
    }
    if (given_.contains("acts_on"))
      options_.effects.moves["sex"] = {{"well", "mild"}, {"well", "dead"}, {"severe", "dead"}};
    if (given_.contains("shared"))
      options_.effects.shared = {{"low_esr", {options_.moves[0], options_.moves[1]}},
                                 {"high_effusion", {}}};
    if (given_.contains("cut")) options_.time.cuts = {given_["cut"]};
    if (given_.contains("phased")) options_.two_phase = {given_["phased"]};
    options_.first_is_true = !given_.contains("initial");
    for (std::size_t s = 0; const double share : given_.value("initial", std::vector<double>{}))
      options_.initial[given_["states"][s++]] = share;
  }

  void check() const {
    CHECK_THAT(-2 * log_likelihood(stated_model(), visits_),
               WithinAbs(given_["fixed"]["own_minus2loglik"], 1e-8));
    if (!given_.contains("tight")) return;
    const Json& tight = given_["tight"];
    const PanelFit fit = fit_panel(visits_, options_);
    CHECK(fit.converged);
    CHECK(fit.subjects == given_["subjects"]);
    CHECK(-2 * fit.log_likelihood <= tight["minus2loglik"].get<double>() + 0.005);
    if (tight["on_boundary"]) return;
    CHECK(fit.parameters == tight["parameters"]);
    check_estimates(fit.model, tight);
    check_predictions(fit.model, tight);
  }

 private:
  [[nodiscard]] PanelModel stated_model() const {
    PanelModel model = panel_model(visits_, options_);
    for (const Json& row : given_["transitions"]) {
      const Move named = move_in(row);
      double log_rate = std::log(row["rate"].get<double>());
      if (named.from == named.to) {
        model.coefficients[model.stays[to_size(model.states.index(named.from))].ageing] = log_rate;
        continue;
      }
      const PanelMove& move =
          model.moves[to_size(std::ranges::find(options_.moves, named) - options_.moves.begin())];
      for (std::size_t c = 0; const Regressor& regressor : model.regressors) {
        const double effect = row[regressor.name];
        log_rate += effect * regressor.mean;
        if (const Index place = move.effects[c++]; place != no_place)
          model.coefficients[place] = effect * regressor.scale;
      }
      if (row.contains("late")) model.coefficients[move.effects[0]] = row["late"];
      model.coefficients[move.rates + phase_in(row["from"])] = log_rate;
    }
    for (std::size_t k = 0; const Misreading& misreading : model.misreadings) {
      double right = 1.0;
      for (const Json& row : given_["errors"])
        if (row["true"] == model.states[misreading.state])
          right -= row["probability"].get<double>();
      model.coefficients[misreading.log_odds] =
          std::log(given_["errors"][k++]["probability"].get<double>() / right);
    }
    return model;
  }

  static void check_limited(const Limited& ours, const Json& theirs) {
    const double error = theirs["se"];
    CHECK_THAT(ours.estimate, WithinAbs(theirs["estimate"], 0.01 * error));
    CHECK_THAT(ours.standard_error, WithinRel(error, 0.01));
  }

  void check_estimates(const PanelModel& model, const Json& tight) const {
    for (std::size_t m = 0; const MoveRate& rate : move_rates(model, patient_))
      check_limited(rate.rate, tight["intensities"][m++]);
    for (std::size_t k = 0; const MisreadShare& share : misread_shares(model)) {
      // Where a state has two misreadings, the errors that msm prints are not those of its own
      // covariance. These are, by its deltamethod() on the two log odds.
      Json theirs = tight["errors"][k++];
      if (share.state == "mild") theirs["se"] = share.recorded == "well" ? 0.038268 : 0.017140;
      check_limited(share.probability, theirs);
    }
    if (tight.contains("mean_sojourn"))
      for (std::size_t k = 0; const MeanStay& stay : mean_stays(model, patient_))
        check_limited(stay.mean, tight["mean_sojourn"][k++]);
    for (const Effect& effect : hazard_ratios(model))
      for (const Json& row :
           tight["hazard_ratios"][given_.contains("cut") ? "late" : effect.regressor]) {
        if (move_in(row) != Move{effect.from, effect.to}) continue;
        const double error =
            std::log(row["upper"].get<double>() / row["lower"].get<double>()) / 3.92;
        CHECK_THAT(effect.estimate,
                   WithinAbs(std::log(row["estimate"].get<double>()), error / 100));
        CHECK_THAT(effect.standard_error, WithinRel(error, 0.01));
      }
  }

  void check_predictions(const PanelModel& model, const Json& tight) const {
    const auto place = [&](std::size_t s) {
      return model.states.index(given_["states"][s].get<std::string>());
    };
    for (const Json& at : tight["probabilities"]) {
      const Matrix<> p =
          transition_matrix(model, standardised(model.regressors, patient_), 0, 0, at["time"]);
      for (std::size_t i = 0; i < at["matrix"].size(); ++i)
        for (std::size_t j = 0; j < at["matrix"].size(); ++j)
          CHECK_THAT(p(place(i), place(j)), WithinAbs(at["matrix"][i][j], 2e-4));
    }
    const Json& stays = tight["length_of_stay"];
    const auto check_times = [&](double horizon, const Json& times) {
      LifeExpectancyOptions options{.patient = patient_, .horizon = horizon};
      if (given_.contains("cut")) options.ages = {0.0};
      const LifeExpectancy left = life_expectancy(model, options)[0];
      for (std::size_t s = 0; const MeanStay& part : left.states)
        CHECK_THAT(part.mean.estimate, WithinRel(times[s++].get<double>(), 1e-3));
    };
    check_times(stays["until"], stays["time"]);
    if (stays.contains("lifetime")) check_times(infinity, stays["lifetime"]);
  }

  Json given_;
  Visits visits_;
  PanelOptions options_{.stays = StayLaw::exponential, .unpenalised = true};
  Patient patient_;
};

TEST_CASE("the panel fit of pbc is msm's") {
  Reference("pbc", in_repository("examples/data")).check();
}

#ifdef SOJOURN_EXTERNAL_DATA
TEST_CASE("the panel fits of cav and psor are msm's", "[external]") {
  const std::string name =
      GENERATE("cav", "cav_death_at_visit", "cav_sex", "cav_sex_some", "cav_three",
               "cav_misclassified", "cav_misclassified_entry", "cav_censored", "cav_piecewise",
               "cav_two_phase", "psor", "psor_shared");
  CAPTURE(name);
  Reference(name, SOJOURN_EXTERNAL_DATA "/panel").check();
}
#endif

}  // namespace panel_reference_test
