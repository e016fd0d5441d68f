#pragma once
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <utility>

namespace sojourn::detail {

/// The common part of std::vector, for lists of the library's private types. A std::vector brings
/// about a hundred functions into a user's build for each type of element, and this about fifteen.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) : Buffer() { resize(count); }
  Buffer(std::initializer_list<T> items) : Buffer() { copy_from(items.begin(), items.size()); }
  Buffer(const Buffer& other) : Buffer() { copy_from(other.items_, other.size_); }
  Buffer(Buffer&& other) noexcept : items_(other.items_), size_(other.size_), room_(other.room_) {
    other.items_ = nullptr;
    other.size_ = other.room_ = 0;
  }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    clear();
    if (items_ != nullptr) std::allocator<T>().deallocate(items_, room_);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  T& operator[](std::size_t i) { return items_[i]; }
  const T& operator[](std::size_t i) const { return items_[i]; }
  [[nodiscard]] T* data() { return items_; }
  [[nodiscard]] const T* data() const { return items_; }
  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  [[nodiscard]] T& front() { return items_[0]; }
  [[nodiscard]] const T& front() const { return items_[0]; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }

  void push_back(T item) {
    if (size_ == room_) reserve(2 * size_ + 4);
    new (items_ + size_) T(std::move(item));
    ++size_;
  }

  void resize(std::size_t count) {
    if (count > size_) grow_to(count);
    truncate(count);
  }

  void clear() { truncate(0); }

  [[gnu::noinline]] void reserve(std::size_t room) {
    if (room <= room_) return;
    Buffer larger;
    larger.items_ = std::allocator<T>().allocate(room);
    larger.room_ = room;
    for (; larger.size_ < size_; ++larger.size_)
      new (larger.items_ + larger.size_) T(std::move(items_[larger.size_]));
    swap(larger);
  }

  template <std::predicate<const T&> Unwanted>
  friend void erase_if(Buffer& buffer, const Unwanted& unwanted) {
    std::size_t kept = 0;
    for (T& item : buffer) {
      if (unwanted(item)) continue;
      if (&item != &buffer[kept]) buffer[kept] = std::move(item);
      ++kept;
    }
    buffer.truncate(kept);
  }

 private:
  void truncate(std::size_t count) {
    while (size_ > count) items_[--size_].~T();
  }

  [[gnu::noinline]] void grow_to(std::size_t count) {
    if (count > room_) reserve(count + size_);
    for (; size_ < count; ++size_) new (items_ + size_) T();
  }

  [[gnu::noinline]] void copy_from(const T* items, std::size_t count) {
    reserve(count);
    for (; size_ < count; ++size_) new (items_ + size_) T(items[size_]);
  }

  void swap(Buffer& other) noexcept {
    T* const items = items_;
    items_ = other.items_;
    other.items_ = items;
    std::swap(size_, other.size_);
    std::swap(room_, other.room_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
};

}  // namespace sojourn::detail
