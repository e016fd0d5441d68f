#pragma once
#include <cstddef>
#include <cstdint>
#include <ranges>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <sojourn/core/types.hpp>

// With small pages, first touching its memory is over a third of the work of reading a large file.
// So long arrays ask Linux for huge ones, as NumPy's do. It is only a hint, and may be ignored.
namespace sojourn::detail {

/// For memory that is allocated, but not yet written to.
template <class Item>
void prefer_huge_pages([[maybe_unused]] Item* items, [[maybe_unused]] std::size_t count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{1} << 21;
  const std::size_t bytes = count * sizeof(Item);
  if (bytes < 2 * page) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(items) % page;
  madvise(reinterpret_cast<char*>(items) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

/// Reserves room in a vector or a string.
template <std::ranges::contiguous_range Items>
void reserve_large(Items& items, std::size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), count);
}

/// Gives a matrix or a vector its size, and leaves its entries unset.
template <class Table>
void resize_large(Eigen::PlainObjectBase<Table>& table, Index rows, Index columns = 1) {
  table.resize(rows, columns);
  prefer_huge_pages(table.data(), to_size(table.size()));
}

}  // namespace sojourn::detail
