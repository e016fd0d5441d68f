#include <sojourn/laws.hpp>

double use_laws(const sojourn::Sample& sample) { return cdf(fit_erlang_mixture(sample).law, 1.0); }
