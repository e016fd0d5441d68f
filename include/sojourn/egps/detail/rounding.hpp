#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/decimals.hpp>
#include <sojourn/egps/detail/refine.hpp>

// The last step of the search gives each face round numbers. The rounded face replaces the fitted
// one, so counts, scores, tests and predictions are all those of the rule that is printed.
namespace sojourn::egps::detail {

/// Rounds one face of one draft, and with it the same face of the drafts that it parts it from.
class FaceRounder {
 public:
  FaceRounder(const Training& training, const Drafts& drafts, std::size_t owner, std::size_t side)
      : training_(training), drafts_(drafts), old_(drafts[owner].sides[side]) {
    Drafts apart = drafts;
    std::erase_if(apart, [&](const Draft& draft) {
      return std::ranges::any_of(draft.sides, [&](const Side& s) { return is_shared(s.face); });
    });
    const RowSet among = drafts[owner].without(side).among(training.free_rows(apart));
    rows_ = among.indices();
    inside_ = (among & old_.inside).size();
    type_ = drafts[owner].type;
  }

  /// With the fewest terms, then digits in the weights, and then in the threshold, that lose
  /// little.
  [[nodiscard]] Drafts rounded() const {
    const Vector<>& normal = old_.face.normal;
    const Array<> sizes = normal.cwiseProduct(training_.design().scales()).cwiseAbs();
    const Vector<> plainer = (sizes < Constants::slight * sizes.maxCoeff()).select(0.0, normal);
    Drafts found;
    if (fewest_digits() == 1 && plainer != normal)
      found = rounded(plainer, Constants::digits_of_many);
    if (found.empty()) found = rounded(normal, Constants::most_digits);
    if (!found.empty()) return found;
    Side as_fitted = old_;  // it is then printed to the last digit
    as_fitted.face.tolerance = std::numeric_limits<double>::min();
    return with(as_fitted);
  }

 private:
  using Constants = RoundingConstants;

  /// The drafts with these weights to the fewest digits that lose little, or none.
  [[nodiscard]] Drafts rounded(const Vector<>& weights, int most_digits) const {
    for (int digits = fewest_digits(); digits <= most_digits; ++digits) {
      Face face = old_.face;
      face.normal = weights.unaryExpr([&](double weight) { return to_digits(weight, digits); });
      const Vector<> projection = training_.projections(face.normal);
      const double share = digits == 1 ? Constants::share_for_one_digit : 1.0;
      for (const auto place : {&FaceRounder::best_threshold, &FaceRounder::like_threshold}) {
        if (face.normal != old_.face.normal) face.offset = (this->*place)(face.normal, projection);
        if (!loses_little(with(training_.exact_side(face, projection)), share)) continue;
        if (Drafts found = with_round_threshold(face, projection); !found.empty()) return found;
      }
    }
    return {};
  }

  /// 1 for a face with the normal of the one being rounded, -1 for its reverse, and 0 for any
  /// other.
  [[nodiscard]] int way_of(const Face& face) const {
    for (const int way : {1, -1})
      if (face.normal == way * old_.face.normal) return way;
    return 0;
  }

  [[nodiscard]] bool is_shared(const Face& face) const {
    const int way = way_of(face);
    return way != 0 && face.offset == way * old_.face.offset &&
           (face.strict == old_.face.strict) == (way > 0);
  }

  /// Weights that a finished face has too, and those of the signature, are already round.
  [[nodiscard]] int fewest_digits() const {
    const auto is_finished = [&](const Side& s) {
      return s.face.is_exact() && way_of(s.face) != 0;
    };
    for (const Draft& draft : drafts_)
      if (std::ranges::any_of(draft.sides, is_finished)) return Constants::most_digits;
    const bool has_many = nonzeros(old_.face.normal) > SearchConstants::most_sparse ||
                          training_.way_along_signature(old_.face.normal) != 0;
    return has_many ? Constants::digits_of_many : 1;
  }

  /// Along a turned normal, the threshold of greatest evidence,
  [[nodiscard]] double best_threshold(const Vector<>& normal, const Vector<>& projection) const {
    ThresholdSearch search(training_.goal(type_), training_.hits(rows_, type_));
    const auto best = search.best(Vector<>(projection(std::span(rows_))), -infinity);
    return best ? best->value : like_threshold(normal, projection);
  }

  /// and that which admits as many rows as before, as may suit a neighbour better.
  [[nodiscard]] double like_threshold(const Vector<>& normal, const Vector<>& projection) const {
    if (inside_ == 0 || inside_ == std::ssize(rows_))
      return old_.face.offset + (normal - old_.face.normal).dot(training_.design().means());
    Vector<> among = projection(std::span(rows_));
    std::nth_element(among.begin(), among.begin() + inside_, among.end());
    return std::midpoint(among.head(inside_).maxCoeff(), among[inside_]);
  }

  /// The drafts with the roundest threshold near the face's that loses little, or none. A face in
  /// one measure is round in that measure's units, and few rows lie on it, so a small count is cut
  /// at 3.5. No row lies on an oblique one, whose sum a calculator may give a digit out.
  [[nodiscard]] Drafts with_round_threshold(Face face, const Vector<>& projection) const {
    const Vector<>& normal = face.normal;
    const double centre = face.offset;
    Index lead = 0;
    normal.cwiseAbs().maxCoeff(&lead);
    const bool is_axis = nonzeros(normal) == 1;
    const Measure unit =
        is_axis ? training_.design().samples().measures()[to_size(lead)] : Measure{};
    const double way = is_axis ? normal[lead] : 1.0;
    const double written = unit.in_units(centre / way);
    const double reach = Constants::reach * old_.face.spread;
    const int coarsest = decade(unit.in_units(centre / way + reach) - written + least_scale) + 1;

    const Index most_on_it = is_axis ? projection.size() / Constants::rows_per_tie : 0;
    for (int exponent = coarsest; exponent > coarsest - Constants::most_digits; --exponent) {
      const double count = times_power_of_ten(written, -exponent);
      const double nearest = std::round(count);
      for (const double whole : {nearest, nearest + (count > nearest ? 1 : -1)}) {
        face.offset = way * unit.on_scale(times_power_of_ten(whole, exponent)) + 0.0;
        if (!(std::abs(face.offset - centre) <= reach)) continue;
        const Side side = training_.exact_side(face, projection);
        if (((projection.array() - face.offset).abs() <= side.face.tolerance).count() > most_on_it)
          continue;
        if (Drafts trial = with(side); loses_little(trial, 1.0)) return trial;
      }
    }
    return {};
  }

  /// Parallel faces turn too, or the states that they part would come to overlap.
  [[nodiscard]] Drafts with(const Side& replacement) const {
    Drafts trial = drafts_;
    for (Draft& draft : trial) {
      for (Side& side : draft.sides) {
        const int way = way_of(side.face);
        const Face face = side.face;
        if (is_shared(face)) {
          side = way > 0 ? replacement : other_side(training_, replacement);
          side.face.cost = face.cost;
        } else if (way != 0 && replacement.face.normal != old_.face.normal) {
          Face turned = face;
          turned.normal = (way > 0 ? replacement.face : reversed(replacement.face)).normal;
          turned.offset += way * (replacement.face.offset - old_.face.offset);
          side = training_.side(turned);
        }
      }
    }
    return trial;
  }

  /// Whether every state is still one, and has lost at most a `share` of what it may.
  [[nodiscard]] bool loses_little(const Drafts& trial, double share) const {
    for (std::size_t s = 0; s < trial.size(); ++s) {
      const Draft& before = drafts_[s];
      if (trial[s].region() == before.region()) continue;
      if (training_.is_dedicated(before)) {
        const double score = training_.score(before);
        const double loss = score - training_.score(trial[s]);
        const double allowed =
            Costs::threshold + Constants::standard_errors * 2 * std::sqrt(score + before.cost());
        if (loss > share * allowed || (score > 0 && loss >= score) ||
            !training_.is_dedicated(trial[s]))
          return false;
      }
      if (overlaps_any(trial[s], without(trial, s))) return false;
    }
    return true;
  }

  const Training& training_;
  const Drafts& drafts_;
  const Side& old_;
  Status type_ = Status::positive;
  std::vector<Index> rows_;  ///< Those that the face decides.
  Index inside_ = 0;         ///< How many of them it admits.
};

inline void round_faces(const Training& training, Drafts& drafts) {
  for (std::size_t s = 0; s < drafts.size(); ++s)
    for (std::size_t k = 0; k < drafts[s].sides.size(); ++k)
      if (!drafts[s].sides[k].face.is_exact())
        drafts = FaceRounder(training, drafts, s, k).rounded();
}

}  // namespace sojourn::egps::detail
