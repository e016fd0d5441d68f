#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/detail/row_set.hpp>
#include <sojourn/egps/detail/signature.hpp>
#include <sojourn/egps/detail/spread.hpp>
#include <sojourn/egps/detail/threshold.hpp>
#include <sojourn/egps/options.hpp>
#include <sojourn/stats/exact_tests.hpp>

namespace sojourn::egps::detail {

/// A face, with the training rows that it admits.
struct Side {
  Face face{};
  RowSet inside{};
  bool held = false;  ///< It parts the state from a neighbour, so polishing leaves it alone.
};

/// A d-state in the making.
struct Draft {
  Status type = Status::positive;
  std::vector<Side> sides{};

  [[nodiscard]] Polytope region() const {
    Polytope faces;
    for (const Side& side : sides) faces.push_back(side.face);
    return faces;
  }

  [[nodiscard]] double cost() const {
    double total = 0.0;
    for (const Side& side : sides) total += side.face.cost;
    return total;
  }

  /// Those of `rows` that are inside every face.
  [[nodiscard]] RowSet among(RowSet rows) const {
    for (const Side& side : sides) rows &= side.inside;
    return rows;
  }

  [[nodiscard]] Draft without(std::size_t side) const {
    return {.type = type, .sides = detail::without(sides, side)};
  }

  [[nodiscard]] Draft with(Side side) const {
    Draft more = *this;
    more.sides.push_back(std::move(side));
    return more;
  }
};

using Drafts = std::vector<Draft>;

/// Whether their interiors meet, or a row lies on a face of each and so is in both.
[[nodiscard]] inline bool meet(const Draft& a, const Draft& b) {
  return overlap(a.region(), b.region()) ||
         a.among(b.among((a.sides.empty() ? b : a).sides.front().inside)).size() > 0;
}

/// A design with a status for each row. It refers to the design and the options.
class Training {
 public:
  Training(const Design& design, std::span<const Status> status, const SearchOptions& options)
      : design_(design),
        options_(options),
        all_(design.rows(), [](Index) { return true; }),
        positives_(design.rows(), [&](Index i) { return status[to_size(i)] == Status::positive; }),
        overall_(tally(all_)) {
    validate(options);
    if (!design.is_wide()) {
      choose_scouts();
      return;
    }
    screened_ = screened_columns(design, all_.indices(), response());
    if (options.cuts != Cuts::axis) signature_ = fit_signature(design, response());
  }

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const SearchOptions& options() const { return options_; }
  [[nodiscard]] const std::optional<Signature>& signature() const { return signature_; }
  [[nodiscard]] const RowSet& all() const { return all_; }
  [[nodiscard]] const Tally& overall() const { return overall_; }

  /// The rows in which a cut is first sought, if there are so many that a sample saves time.
  [[nodiscard]] const std::optional<RowSet>& scouts() const { return scouts_; }

  [[nodiscard]] Tally tally(const RowSet& rows) const {
    const Index positives = (rows & positives_).size();
    return {.negatives = rows.size() - positives, .positives = positives};
  }

  /// 1 for each row of type '+', and 0 for the others.
  [[nodiscard]] Vector<> response() const {
    Vector<> ones(design_.rows());
    for (Index i = 0; i < ones.size(); ++i) ones[i] = positives_.contains(i) ? 1.0 : 0.0;
    return ones;
  }

  /// The columns worth searching among these rows, whose types `signs` tell apart.
  [[nodiscard]] std::vector<Index> columns_to_search(std::span<const Index> rows,
                                                     const Vector<>& signs) const {
    if (!design_.is_wide()) return indices_below(design_.measures());
    return std::ssize(rows) == design_.rows() ? screened_ : screened_columns(design_, rows, signs);
  }

  /// Some of the rows as they are searched, with the status that they have here.
  [[nodiscard]] Samples samples(std::span<const Index> rows) const {
    const Samples& all = design_.samples();
    std::vector<Status> status;
    for (const Index row : rows)
      status.push_back(positives_.contains(row) ? Status::positive : Status::negative);
    return {all.measures(), all.values()(rows, every), std::move(status)};
  }

  /// The rows in none of the drafts.
  [[nodiscard]] RowSet free_rows(const Drafts& drafts) const {
    RowSet rows = all_;
    for (const Draft& draft : drafts) rows -= draft.among(all_);
    return rows;
  }

  /// 1 for each of `rows` that is of `type`.
  [[nodiscard]] std::vector<std::uint8_t> hits(std::span<const Index> rows, Status type) const {
    std::vector<std::uint8_t> flags(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k)
      flags[k] = positives_.contains(rows[k]) == (type == Status::positive) ? 1 : 0;
    return flags;
  }

  [[nodiscard]] double least_purity(Status type) const {
    const double share = null_share(overall_, type);
    return options_.odds_ratio * share / (1 - share + options_.odds_ratio * share);
  }

  [[nodiscard]] Goal goal(Status type, double baseline, double purity) const {
    return {type, baseline, purity, least_rows(design_.rows()), design_.x_log_x()};
  }

  /// Of a d-state among so many rows.
  [[nodiscard]] Index least_rows(Index rows) const {
    const double share = std::ceil(options_.least_share * static_cast<double>(rows));
    return std::max(options_.least_rows, static_cast<Index>(share));
  }

  /// The goal whose evidence makes a state's score: purity, against its type's overall share.
  [[nodiscard]] Goal goal(Status type) const {
    return goal(type, overall_.share(type), least_purity(type));
  }

  /// The draft's evidence among `rows` less its cost, or -infinity if it is too small or impure.
  [[nodiscard]] double score(const Draft& draft, const RowSet& rows, const Goal& goal) const {
    const Tally inside = tally(draft.among(rows));
    return goal.evidence(inside.of(draft.type), inside.rows()) - draft.cost();
  }
  [[nodiscard]] double score(const Draft& draft) const {
    return score(draft, all_, goal(draft.type));
  }

  /// Whether it is big and pure enough, and passes the binomial test against p0.
  [[nodiscard]] bool is_dedicated(const Draft& draft) const {
    const Tally inside = tally(draft.among(all_));
    return score(draft) > -infinity &&
           binomial_test(inside.of(draft.type), inside.rows(), null_share(overall_, draft.type),
                         Alternative::greater)
                   .p <= SearchConstants::candidate_level;
  }

  /// 1 for the signature's normal, -1 for its reverse, and 0 for any other.
  [[nodiscard]] int way_along_signature(const Vector<>& normal) const {
    for (const int way : {1, -1})
      if (signature_ && normal == way * signature_->normal) return way;
    return 0;
  }

  /// normal . x for every row; out of fold along the signature.
  [[nodiscard]] Vector<> projections(const Vector<>& normal) const {
    if (const int way = way_along_signature(normal); way != 0) return way * signature_->projections;
    return egps::projections(normal, design_.samples().values());
  }

  [[nodiscard]] Side side(const Face& face) const { return side(face, projections(face.normal)); }

  /// The side of a face whose numbers are final. Its tolerance suits the row that is nearest to it.
  [[nodiscard]] Side exact_side(Face face, const Vector<>& projection) const {
    const Array<> distances = (projection.array() - face.offset).abs();
    const Index nearest = std::ranges::find(distances, distances.minCoeff()) - distances.begin();
    const double terms =
        design_.samples().values().row(nearest).cwiseAbs().dot(face.normal.cwiseAbs());
    face.tolerance = std::max(RoundingConstants::tolerance * (std::abs(face.offset) + terms),
                              std::numeric_limits<double>::min());
    return side(std::move(face), projection);
  }

  /// The face with this normal whose evidence among `rows`, less `cost`, is best and above `floor`.
  /// Its offset is above `least_offset`.
  [[nodiscard]] std::optional<Side> place(const Vector<>& normal, double cost,
                                          std::span<const Index> rows, ThresholdSearch& search,
                                          double floor, double least_offset = -infinity) const {
    const Vector<> everywhere = projections(normal);
    const Vector<> among = everywhere(rows).cwiseMax(least_offset);
    const auto threshold = search.best(among, floor + cost);
    if (!threshold) return std::nullopt;
    return side({.normal = normal, .offset = threshold->value, .cost = cost}, everywhere);
  }

  [[nodiscard]] Drafts drafts(const Configuration& configuration) const {
    Drafts result;
    for (Index s = 0; s < configuration.d_states(); ++s) {
      result.push_back({.type = configuration[s].type});
      for (const Face& face : configuration[s].faces) result.back().sides.push_back(side(face));
    }
    return result;
  }

  [[nodiscard]] Configuration configuration(const Drafts& drafts) const {
    std::vector<State> states;
    RowSet rest = all_;
    for (const Draft& draft : drafts) {
      const RowSet rows = draft.among(rest);
      states.push_back({.type = draft.type,
                        .faces = draft.region(),
                        .training = tally(rows),
                        .score = score(draft)});
      for (Face& face : states.back().faces)
        face.spread = spread_near(face, projections(face.normal));
      rest -= rows;
    }
    states.push_back({.training = tally(rest)});
    return {design_.samples().measures(),
            std::move(states),
            design_.scales(),
            {},
            design_.population()};
  }

 private:
  void choose_scouts() {
    const double share = sampled_share(overall_, SearchConstants::scouting_rows);
    if (options_.search_rows == 0 || SearchConstants::rows_per_scout * share > 1) return;
    Random random(options_.seed, 1);
    scouts_.emplace(design_.rows(), [&](Index) { return random.uniform() < share; });
  }

  [[nodiscard]] Side side(Face face, const Vector<>& projection) const {
    if (const double spread = deviation(projection); spread > 0) face.spread = spread;
    RowSet inside(design_.rows(), [&](Index i) { return face.admits(projection[i]); });
    return {.face = std::move(face), .inside = std::move(inside)};
  }

  const Design& design_;
  const SearchOptions& options_;
  RowSet all_;
  RowSet positives_;
  Tally overall_;
  std::vector<Index> screened_;  ///< For all the rows, from which every first cut starts.
  std::optional<Signature> signature_;
  std::optional<RowSet> scouts_;
};

[[nodiscard]] inline Side other_side(const Training& training, const Side& side) {
  RowSet outside = training.all();
  outside -= side.inside;
  return {.face = egps::reversed(side.face), .inside = std::move(outside), .held = true};
}

}  // namespace sojourn::egps::detail
