#pragma once
#include <cstddef>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace sojourn::detail {

/// Reserves room in a vector or a string, and on Linux asks for huge pages if it is large. With
/// small pages, first touching the memory is a third of the work of reading a file.
template <class Container>
  requires requires(Container items) { items.reserve(1); }
void reserve_large(Container& items, std::size_t count) {
  items.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{1} << 21;
  const std::size_t bytes = count * sizeof(typename Container::value_type);
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(items.data()) % page;
  if (bytes >= 2 * page)  // only a hint, so a failure does no harm
    madvise(reinterpret_cast<char*>(items.data()) + skipped, (bytes - skipped) / page * page,
            MADV_HUGEPAGE);
#endif
}

}  // namespace sojourn::detail
