#include <sojourn/egps.hpp>

auto use_egps(const sojourn::egps::Samples& samples) { return learn_states(samples); }
