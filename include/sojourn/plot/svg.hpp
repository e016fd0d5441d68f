#pragma once
#include <concepts>

#include <sojourn/plot/text.hpp>

namespace sojourn::plot {

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
enum class Colour { blue, vermilion, green, purple, orange, sky, black, grey, automatic };

enum class Dash { solid, dashed, dotted, dash_dot, long_dashed, automatic };

/// Where a text lies in relation to its position.
enum class Anchor { start, middle, end };

inline constexpr int palette_size = static_cast<int>(Colour::automatic);

/// The palette's colour for series `i`, counted from 0.
[[nodiscard]] constexpr Colour colour(std::integral auto i) {
  return static_cast<Colour>(i % palette_size);
}

}  // namespace sojourn::plot
