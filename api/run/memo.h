#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace npusim::api {

/// Makes each key's value once, for any number of threads. A failure is not kept.
template <class Value>
class Memo {
 public:
  /// It forgets everything once the weights of its values would add up to more than `capacity`.
  explicit Memo(size_t capacity) : capacity_(capacity) {}

  template <class Make>
  Value get(const std::string& key, size_t weight, const Make& make) {
    const std::shared_ptr<Entry> entry = find(key, weight);
    const std::scoped_lock lock(entry->mutex);
    if (!entry->value) {
      entry->value = make();
    }
    return *entry->value;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<Value> value;
  };

  std::shared_ptr<Entry> find(const std::string& key, size_t weight) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) {
      return found->second;
    }
    if (weight_ + weight > capacity_) {
      entries_.clear();
      weight_ = 0;
    }
    weight_ += weight;
    return entries_[key] = std::make_shared<Entry>();
  }

  size_t capacity_;
  size_t weight_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace npusim::api
