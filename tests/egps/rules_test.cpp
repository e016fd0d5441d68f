// Rules as a person reads them: few terms, round numbers, and logarithms where they help.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <regex>
#include <string>
#include <vector>

#include <sojourn/egps.hpp>

#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"
#include "support/simulated_biomarkers.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

/// Works out a printed rule for every row, from its text alone.
std::vector<bool> meets_printed(const std::string& rule, const Samples& samples) {
  static const std::regex term(
      R"((?:^| ([-+]) )(?:([\d.e-]+) )?(ln\()?(\w+)(?: \+ ([\d.]+)\)|\))?)");
  const std::size_t sign = rule.find_first_of("<>");
  const std::string sum = rule.substr(0, sign - 1);
  Array<> left = Array<>::Zero(samples.size());
  for (std::sregex_iterator part(sum.begin(), sum.end(), term), end; part != end; ++part) {
    const std::smatch& words = *part;
    Array<> x = samples.values().col(labels(samples.measures()).index(words.str(4), "measure"));
    if (words[3].matched) x = (x + (words[5].matched ? std::stod(words[5]) : 0.0)).log();
    left += (words[1] == "-" ? -1 : 1) * (words[2].matched ? std::stod(words[2]) : 1.0) * x;
  }
  const double bound = std::stod(rule.substr(sign + 2));
  std::vector<bool> meets;
  for (const double value : left)
    meets.push_back(value == bound ? rule[sign + 1] == '='
                                   : (value < bound) == (rule[sign] == '<'));
  return meets;
}

std::vector<Index> states_by_printed_rules(const Configuration& found, const Samples& samples) {
  std::vector<Index> states(to_size(samples.size()), found.d_states());
  for (Index s = 0; s < found.d_states(); ++s) {
    std::vector<bool> inside(states.size(), true);
    for (const std::string& rule : rules(found, s))
      for (std::size_t i = 0; const bool meets : meets_printed(rule, samples))
        if (++i; !meets) inside[i - 1] = false;
    for (std::size_t i = 0; i < states.size(); ++i)
      if (inside[i]) states[i] = states[i] == found.d_states() ? s : unassigned;
  }
  return states;
}

/// A lognormal marker and a normal measure, with the log odds z + marker / 2 - 1 or z + 1.5 ln
/// marker.
Samples skewed_marker(Index rows, bool by_logarithm, Random& random) {
  Matrix<> values = simulated::normal_values(rows, 2, random);
  values.col(0) = values.col(0).array().exp();
  std::vector<Status> status;
  for (const auto row : values.rowwise()) {
    const double log_odds = row[1] + (by_logarithm ? 1.5 * std::log(row[0]) : row[0] / 2 - 1);
    status.push_back(simulated::draw_status(1 / (1 + std::exp(-log_odds)), random));
  }
  return {{{.name = "marker"}, {.name = "z"}}, values, status};
}

}  // namespace

TEST_CASE("the rules that are printed are those applied, and have at most four round terms") {
  for (const char* name : {"wdbc", "gbsg", "pbcseq"}) {
    const Samples samples = whole_rows(biomarker_table(name)).samples;
    for (const Faces faces : {Faces::readable, Faces::rich}) {
      const Configuration found = search_states(samples, {.faces = faces});
      REQUIRE(found.d_states() > 0);
      CHECK(states_by_printed_rules(found, samples) == assign(found, samples));
      for (Index s = 0; s < found.d_states() && faces == Faces::readable; ++s) {
        for (const Face& face : found[s].faces) {
          INFO(rule(found, face));
          CHECK(measures_of(found, face).size() <= 4);
          for (const double weight : face.normal)
            CHECK(weight == std::stod(text(std::setprecision(3), weight)));
        }
      }
    }
  }
}

TEST_CASE("a rule seldom has a term that hardly moves it") {
  int with_idle_term = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Random random(seed);
    const Matrix<> values = simulated::normal_values(1500, 3, random);
    std::vector<Status> status;
    for (const auto row : values.rowwise())
      status.push_back(
          simulated::draw_status(1 / (1 + std::exp(-3 * row[0] - 2 * row[1])), random));
    const Configuration found = search_states({simulated::numbered_measures(3), values, status});
    const Vector<>& normal = found[0].faces.at(0).normal;
    CHECK(normal[0] * normal[1] > 0);
    with_idle_term += normal[2] != 0 ? 1 : 0;
  }
  CHECK(with_idle_term <= 1);
}

TEST_CASE("a row on a round face is placed as on paper") {
  const Configuration states(
      simulated::numbered_measures(2),
      {{.type = Status::positive,
        .faces = {{.normal = Vector<>{{1.0, 0.1}}, .offset = 0.3, .tolerance = 1e-13}},
        .training = {1, 9}},
       {.training = {9, 1}}});
  CHECK(rules(states, 0) == std::vector<std::string>{"x0 + 0.1 x1 <= 0.3"});
  CHECK(assign(states, Matrix<>{{0, 3}, {0.2, 1}, {1e-9, 3}}) == std::vector<Index>{0, 0, 1});
  CHECK_FALSE(reversed(states[0].faces[0]).admits(-(0.2 + 0.1)));
}

TEST_CASE("a skewed marker is taken on a log scale if, and only if, the status follows that") {
  Random random(1);
  const LearnOptions untested{.certify = Certification::none};
  const Samples samples = skewed_marker(3000, true, random);
  const Configuration logged = learn_states(samples, untested).configuration;
  CHECK(term_name(logged.measures()[0]) == "ln(marker)");
  CHECK_FALSE(logged.measures()[1].is_logarithmic());
  CHECK_THAT(logged.trend().slopes[0], WithinAbs(1.5, 0.15));
  CHECK_THAT(risk(logged, Matrix<>{{std::exp(-1.0), 0.5}})[0], WithinAbs(0.269, 0.05));
  CHECK_FALSE(search_states(samples, {.logarithms = false}).measures()[0].is_logarithmic());

  const Configuration plain =
      learn_states(skewed_marker(3000, false, random), untested).configuration;
  CHECK(term_name(plain.measures()[0]) == "marker");
  CHECK_THAT(plain.trend().slopes[0], WithinAbs(0.5, 0.08));
}

TEST_CASE("a value without a logarithm counts as the floor, and is named") {
  Random random(2);
  const Samples samples = skewed_marker(800, true, random);
  const Configuration found = learn_states(samples, {.certify = Certification::none}).configuration;
  const double floor = found.measures()[0].log.floor;
  CHECK_THAT(floor, WithinRel(samples.values().col(0).minCoeff() / 2, 0.34));
  const Matrix<> rows{{floor, 2}, {0, 2}, {-5, 2}, {0.5, 2}};
  const Vector<> risks = risk(found, rows);
  CHECK(risks[1] == risks[0]);
  CHECK(risks[2] == risks[0]);
  CHECK(risks[0] < risks[3]);
  CHECK(assign(found, rows)[2] == assign(found, rows)[0]);
  CHECK(far_outside(found, rows).at(0).rows == std::vector<Index>{1, 2});
}

TEST_CASE("a count with zeros is shifted, and a cut in it alone is in its own units") {
  Random random(3);
  Matrix<> counts = simulated::normal_values(1000, 1, random);
  counts = (1 + 1.2 * counts.array()).exp().floor();
  std::vector<Status> status;
  for (const double count : counts.col(0))
    status.push_back(count > 3 ? Status::positive : Status::negative);
  for (std::size_t i = 0; i < status.size(); i += 10)
    status[i] = simulated::draw_status(0.5, random);
  const Samples samples({{.name = "nodes"}}, counts, status);
  const Configuration found = search_states(samples);
  CHECK(term_name(found.measures()[0]) == "ln(nodes + 1)");
  CHECK(threshold_of(found, found[0].faces.at(0)) == 3.5);
  CHECK_THAT(rules(found, 0)[0], mentions("nodes ") && mentions("= 3.5"));
  CHECK(rules(starting_configuration(samples, {.grid = {{"nodes", {3}}}}), 0)[0] == "nodes <= 3");
  CHECK(total_score(refine(found, samples)) == total_score(found));
}
