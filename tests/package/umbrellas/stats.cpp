#include <sojourn/stats.hpp>

auto use_stats(const sojourn::Sample& sample, const sojourn::Matrix<>& covariates) {
  return fit_cox(sample, covariates);
}
