#pragma once
#include <algorithm>
#include <optional>
#include <utility>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/far_values.hpp>

namespace sojourn::egps::detail {

/// Samples without their strays. It copies them only if they have any, so they must outlive it.
class Screened {
 public:
  explicit Screened(const Samples& samples) : given_(samples) {
    const Strays strays = find_strays(samples);
    if (strays.measures.empty()) return;
    Matrix<> values = samples.values();
    for (const auto& [measure, range, rows] : strays.measures)
      for (const Index row : rows) {
        double& value = values(row, measure);
        value = strays.clamped ? std::clamp(value, range.least, range.greatest) : undefined;
      }
    changed_ = samples.with_values(samples.measures(), std::move(values));
  }

  [[nodiscard]] const Samples& samples() const { return changed_ ? *changed_ : given_; }

 private:
  const Samples& given_;
  std::optional<Samples> changed_;
};

}  // namespace sojourn::egps::detail
