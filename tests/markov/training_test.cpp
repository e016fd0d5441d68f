#include <cmath>
#include <numeric>
#include <utility>

#include <sojourn/io/sites.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/markov/spread_analysis.hpp>

#include "markov/chains.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

SpreadProblem lung_problem() {
  return spread_problem(read_sites(in_repository("examples/data/lung_autopsy.csv"),
                                   {.target = "lung_count", .generic = "generic_share_estimate"}),
                        "Lung");
}

SiteCounts four_sites() {
  return {{"bone", "brain", "liver", "skin"}, Vector<>{{50, 2, 48, 0}}, Vector<>{{2, 5, 2, 1}}};
}

double residual_of(const Chain<>& chain, const Vector<>& target) {
  return (chain.dense().transpose().lazyProduct(target) - target).norm();
}

/// The paper's search, as it is written. Each column's random row is drawn a turn ahead.
Matrix<> after_steps(const SpreadProblem& problem, int steps, Random random,
                     double step_size = 0.28) {
  Matrix<> a = problem.start.dense();
  Array<Index> rows(a.cols());
  for (Index j = 0; j < a.cols(); ++j)
    if (a.col(j).sum() > 0) rows[j] = random.below(a.rows());
  for (int step = 0; step < steps; ++step) {
    const Vector<> r = a.transpose().lazyProduct(problem.target) - problem.target;
    Index high = 0, low = 0;
    r.maxCoeff(&high);
    r.minCoeff(&low);
    const Index row = std::exchange(rows[high], random.below(a.rows()));
    const double delta = std::min(step_size * r.norm(), a(row, high));
    a(row, high) -= delta;
    a(row, low) += delta;
  }
  return a;
}

}  // namespace

TEST_CASE("the lung ensemble has the paper's edges and rank") {
  const SpreadAnalysis analysis = analyse_spread(lung_problem());
  const Ensemble& ensemble = analysis.ensemble;
  const Labels& sites = ensemble.mean.states();
  const auto check_edge = [&](const char* site, double mean, double sd) {
    CHECK_THAT(ensemble.mean("Lung", site), WithinAbs(mean, 0.003));
    CHECK_THAT(ensemble.sd(analysis.primary, sites.index(site)), WithinAbs(sd, 0.15 * sd));
  };
  check_edge("LN (reg)", 0.15115, 0.01821);
  check_edge("Adrenal", 0.13165, 0.01953);
  check_edge("Liver", 0.08028, 0.00946);
  CHECK(ensemble.rank() == 27);
  CHECK(ensemble.largest_residual <= 1e-5);
  CHECK(spread_warnings(analysis).empty());
  CHECK(std::ranges::count(analysis.orders, true, &SiteOrder::second_order) == 6);
  CHECK(sites[self_seeding(ensemble.mean)[2]] == "Liver");
  CHECK(sites[sites_by_passage(analysis)[2]] == "Adrenal");
  CHECK((analysis.perturbed_singular_values.array() > 0).count() == 27);
}

TEST_CASE("the trainer takes the steps of the paper's algorithm") {
  const SpreadProblem problem = lung_problem();
  const TrainedChain trained =
      train(problem.start, problem.target,
            {.max_steps = 300, .seed = 3, .every_row = true, .keep_failures = true});
  CHECK_FALSE(trained.converged);
  CHECK_THROWS_WITH(train_ensemble(problem.start, problem.target, {.training = {.max_steps = 300}}),
                    mentions("training failed: after the limit of 300 steps"));

  CHECK((trained.chain.dense() - after_steps(problem, 300, Random(3))).cwiseAbs().maxCoeff() <
        1e-12);

  // Among few sites, a long step often changes the sign of a residual.
  const SpreadProblem few = spread_problem(
      {four_sites().sites, Vector<>{{53, 7, 41, 0}}, Vector<>{{19, 47, 29, 11}}}, "bone");
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const TrainOptions options{.step_size = 1,
                               .tolerance = 1e-14,
                               .max_steps = 12,
                               .seed = seed,
                               .every_row = true,
                               .keep_failures = true};
    CHECK(train(few.start, few.target, options)
              .chain.dense()
              .isApprox(after_steps(few, 12, Random(seed), 1), 1e-12));
  }
}

TEST_CASE("a trace falls to the tolerance, which the true residual meets") {
  const SpreadProblem problem = lung_problem();
  const TrainedChain trained =
      train(problem.start, problem.counts, {.primary = "Lung", .tolerance = 1e-12});
  CHECK(residual_of(trained.chain, problem.target) <= 1.001e-12);
  CHECK(trained.reaches_target);
  check_close(trained.trace.front().residual, residual_of(problem.start, problem.target));
  CHECK(trained.trace.back().step == trained.steps);
  CHECK(std::ranges::is_sorted(trained.trace, {}, &TracePoint::step));
}

TEST_CASE("a site as rare as the tolerance still gets its share") {
  const SpreadProblem problem =
      spread_problem({{"a", "b", "c"}, Vector<>{{100'000, 1, 20}}, Vector<>{{1, 50, 30}}}, "a");
  check_close(stationary_law(train(problem.start, problem.target).chain)[1], problem.target[1],
              0.01);
}

TEST_CASE("a stationary law that the primary does not lead to is reported") {
  const Chain stuck({"a", "b"}, Matrix<>::Identity(2, 2));
  const TrainedChain trained =
      train(stuck, Vector<>{{1, 1}}, {.primary = "a", .keep_failures = true});
  CHECK(trained.converged);
  CHECK_FALSE(trained.reaches_target);
  CHECK_THROWS_WITH(train(stuck, Vector<>{{1, 1}}, {.primary = "a"}),
                    mentions("long run from 'a'"));
}

TEST_CASE("a chain that mixes slowly is trained on until its long run is the target") {
  // The start's residual is within the tolerance, though it spends 3 / 4 of its time in 'a'.
  const Chain slow({"a", "b"}, Matrix<>{{1 - 1e-6, 1e-6}, {3e-6, 1 - 3e-6}});
  const TrainedChain trained = train(slow, by_state(slow, {{"b", 3}, {"a", 2}}), {.primary = "a"});
  CHECK_THAT(stationary_law(trained.chain)[1], WithinAbs(0.6, 1e-3));
  CHECK_THROWS_WITH(by_state(slow, {{"c", 1}}), mentions("no state 'c'"));
}

TEST_CASE("a row that the target never visits is left as it starts") {
  for (const char* primary : {"breast", "skin"}) {
    const SpreadProblem problem = spread_problem(four_sites(), primary);
    const Ensemble ensemble = train_ensemble(problem.start, problem.target, {.size = 20});
    check_close(ensemble.mean(primary, "bone"), 0.5);
    check_close(ensemble.mean(primary, "brain"), 0.02);
    CHECK(ensemble.sd.row(3).isZero(0));
  }
}

TEST_CASE("a new primary is a start state, and sites outside the target are never reached") {
  const SpreadAnalysis analysis =
      analyse_spread(spread_problem(four_sites(), "breast"), {.ensemble = 50, .resamples = 0});
  CHECK(analysis.ensemble.mean.states()[4] == "breast");
  CHECK(analysis.ensemble.mean.dense().col(4).isZero(0));
  CHECK(analysis.ensemble.outside == std::vector<Index>{3});
  CHECK(analysis.ensemble.strayed == 0);
  CHECK(analysis.ensemble.largest_residual <= 1e-5);
  CHECK(analysis.passage.mean(4, 3) == infinity);
  CHECK(analysis.passage.mean(4, 1) < 100);
  CHECK(spread_warnings(analysis).size() == 2);
  CHECK_THROWS_WITH(spread_problem(four_sites(), "Bone"), mentions("letter case"));
}

TEST_CASE("streaming statistics are those of the members, on any number of threads", "[threads]") {
  const SpreadProblem problem = lung_problem();
  EnsembleOptions options{.size = 40, .edges = {{"Lung", "Bone"}}, .threads = 1};
  const Ensemble one = train_ensemble(problem.start, problem.target, options);
  options.threads = 2;
  options.keep_members = true;
  const Ensemble two = train_ensemble(problem.start, problem.target, options);
  CHECK(one.members.empty());
  CHECK(one.mean.dense() == two.mean.dense());
  CHECK(one.sd == two.sd);
  CHECK(one.singular_sd == two.singular_sd);
  CHECK(two.members[0].chain.dense() == train(problem.start, problem.target).chain.dense());

  Array<> edges(40);
  for (Index i = 0; i < 40; ++i) edges[i] = two.members[to_size(i)].chain("Lung", "Bone");
  check_close(one.mean("Lung", "Bone"), edges.mean());
  check_close(one.sd(22, 5), std::sqrt((edges - edges.mean()).square().sum() / 39));
  const BinnedCounts& bins = one.histograms[0];
  CHECK(std::reduce(bins.counts.begin(), bins.counts.end()) == 40);
  for (double low = bins.first; const Index count : bins.counts) {
    CHECK(count == (edges >= low && edges < low + bins.width).count());
    low += bins.width;
  }

  options.size = 3;  // the last of an odd number has no partner
  CHECK(train_ensemble(problem.start, problem.target, options).members.at(2).chain.dense() ==
        two.members[2].chain.dense());

  options.size = 1'000'000;
  options.progress = [](double share) { return share < 1e-5; };
  CHECK_THROWS_AS(train_ensemble(problem.start, problem.target, options), Cancelled);
}

TEST_CASE("singular values, and their decay") {
  // A symmetric matrix's are the sizes of its eigenvalues.
  const Chain chain({"a", "b", "c"},
                    Matrix<>{{0.1, 0.45, 0.45}, {0.45, 0.275, 0.275}, {0.45, 0.275, 0.275}});
  const Vector<> values = singular_values(chain);
  check_close(values[1], 0.35);
  CHECK(values[2] == 0);

  // Rows that differ by d have the second value d, which the square of the matrix would lose.
  const Chain close({"a", "b"}, Matrix<>{{0.5, 0.5}, {0.5 + 0x1p-33, 0.5 - 0x1p-33}});
  check_close(singular_values(close)[1], 0x1p-33, 1e-5);
  CHECK((singular_values(lung_problem().start).array() > 0).count() == 2);

  // The sums of their squares and fourth powers are the traces of A^T A and of its square.
  Random random(13);
  const Chain<> large = random_chain(37, 20, random);
  const Matrix<> gram = large.dense().transpose().lazyProduct(large.dense());
  check_close(singular_values(large).squaredNorm(), gram.trace());
  check_close(singular_values(large).array().pow(4).sum(), gram.squaredNorm());

  const SingularDecay decay = singular_decay(3 * (-0.2 * Array<>::LinSpaced(12, 1, 12)).exp());
  check_close(decay.rate, 0.2);
  check_close(decay.scale, 3);
}

TEST_CASE("no chain with the target is nearer than the nearest") {
  for (const SpreadProblem& problem : {lung_problem(), spread_problem(four_sites(), "liver")}) {
    const Eigen::ArrayXXd start = problem.start.dense();
    const auto squares = [&](const Eigen::ArrayXXd& a) { return (a - start).square().sum(); };
    const auto entropy = [&](const Eigen::ArrayXXd& a) {
      return ((a > 0).select(a * (a / start).log(), 0).colwise() * problem.target.array()).sum();
    };
    const auto by_entropy = nearest_chain(problem.start, problem.target);
    const auto by_squares =
        nearest_chain(problem.start, problem.target, {.nearness = Nearness::least_squares});
    CHECK(residual_of(by_entropy.chain, problem.target) < 1e-12);
    CHECK(residual_of(by_squares.chain, problem.target) < 1e-12);
    // Both objectives are convex, so a small step towards any other solution must not lower them.
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const Matrix<> other =
          train(problem.start, problem.target, {.tolerance = 1e-12, .seed = seed}).chain.dense();
      const Matrix<> s = by_squares.chain.dense(), e = by_entropy.chain.dense();
      CHECK(squares(s) < squares(s + 1e-4 * (other - s)));
      CHECK(entropy(e) < entropy(e + 1e-4 * (other - e)));
    }
  }
}

TEST_CASE("maximum entropy says when the start's zeros rule the target out") {
  const SiteCounts table{{"a", "b", "c"}, Vector<>{{1, 1, 8}}, Vector<>{{1, 1, 0}}};
  const SpreadProblem problem = spread_problem(table, "a");
  CHECK_FALSE(nearest_chain(problem.start, problem.target).converged);
  CHECK(nearest_chain(problem.start, problem.target, {.nearness = Nearness::least_squares})
            .converged);
}

TEST_CASE("resampling gives the binomial deviation where the edge is the share itself") {
  const SpreadProblem problem = spread_problem(four_sites(), "breast");
  const ResampledEdges edges = resample_counts(problem, {.replicates = 3000, .threads = 1});
  CHECK(edges.failed == 0);
  CHECK_THAT(edges.mean(4, 2), WithinAbs(0.48, 0.004));
  CHECK_THAT(edges.sd(4, 2), WithinRel(std::sqrt(0.48 * 0.52 / 100), 0.05));
  CHECK(edges.sd == resample_counts(problem, {.replicates = 3000, .threads = 2}).sd);

  SiteCounts shares = four_sites();
  shares.target /= 100;
  CHECK_THROWS_WITH(resample_counts(spread_problem(shares, "bone")), mentions("whole counts"));
}

TEST_CASE("a replicate's three distinct rows are those of the whole nearest chain") {
  const Vector<> target{{0.5, 0.0, 0.2, 0.3}}, generic{{0.1, 0.2, 0.3, 0.4}};
  for (Index primary = 0; primary < 4; ++primary) {
    const auto found = detail::solve_replicate(target, generic, primary, {});
    const Chain<> start({"a", "b", "c", "d"}, detail::two_row_matrix(target, generic, primary));
    const Matrix<> whole = found.rows(found.row_of, Eigen::indexing::all);
    CHECK(whole.isApprox(nearest_chain(start, target).chain.dense(), 1e-12));
  }
}

TEST_CASE("states that share their rows' moments get those of their own rows") {
  Random random(5);
  detail::RowMoments shared(12);
  std::vector<detail::RunningMoments<Vector<>>> own(12);
  for (int k = 0; k < 30; ++k) {
    detail::Replicate replicate{RowMatrix<double>(3, 2)};
    for (double& entry : replicate.rows.reshaped()) entry = random.uniform();
    for (auto& moments : own) {
      replicate.row_of.push_back(random.uniform() < 0.05 ? random.below(3) : 1);
      moments.add(replicate.rows.row(replicate.row_of.back()).transpose());
    }
    shared.add(replicate);
  }
  for (Index state = 0; state < 12; ++state) {
    CHECK(shared[state].mean() == own[to_size(state)].mean());
    CHECK(shared[state].sd() == own[to_size(state)].sd());
  }
}

TEST_CASE("scaling stops soon where the start's zeros rule the target out") {
  const Chain<> start({"a", "b", "c"}, Matrix<>{{0.1, 0.6, 0.3}, {0.5, 0, 0.5}, {0.5, 0, 0.5}});
  const NearestChain nearest = nearest_chain(start, Vector<>{{0.1, 0.6, 0.3}});
  CHECK_FALSE(nearest.converged);
  CHECK(nearest.iterations < 100);
}

TEST_CASE("pathways are the likeliest routes, and add up to the passage law") {
  const Chain chain({"a", "b", "c"}, Matrix<>{{0.1, 0.8, 0.1}, {0.3, 0.2, 0.5}, {1, 0, 0}});
  const auto paths = pathways(chain, "a", "c", {.max_steps = 3});
  REQUIRE(paths.size() == 7);
  CHECK(paths[0].states == std::vector<Index>{0, 1, 2});
  double total = 0;
  for (const Pathway& path : paths) total += path.probability;
  check_close(total, cdf(first_passage(chain, "a", "c"), 3));
  CHECK(pathways(chain, "a", "c", {.max_steps = 3, .count = 3}).back().states == paths[2].states);

  const auto orders = site_orders(chain, Matrix<>::Zero(3, 3), "a");
  CHECK_FALSE(orders[0].second_order);
  CHECK(orders[2].second_order);
  CHECK(orders[2].via == 1);
  CHECK(self_seeding(chain) == std::vector<Index>{1, 0});
}
