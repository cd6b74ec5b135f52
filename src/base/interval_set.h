#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

namespace driftless {

/// Includes `begin` and leaves out `end`.
template <class T>
struct Interval {
  T begin{};
  T end{};

  [[nodiscard]] bool empty() const { return !(begin < end); }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// A union of intervals, kept sorted, apart and not empty.
template <class T>
class IntervalSet {
 public:
  IntervalSet() = default;
  IntervalSet(std::initializer_list<Interval<T>> intervals) {
    for (const auto& interval : intervals) {
      add(interval);
    }
  }

  void add(Interval<T> interval) {
    if (interval.empty()) {
      return;
    }
    const auto first = first_part([&](const auto& part) { return part.end < interval.begin; });
    const auto last = first_part([&](const auto& part) { return part.begin <= interval.end; });
    if (first != last) {
      interval.begin = std::min(interval.begin, first->begin);
      interval.end = std::max(interval.end, std::prev(last)->end);
    }
    parts_.insert(parts_.erase(first, last), std::move(interval));
  }

  void remove(const Interval<T>& interval) {
    const auto first = first_part([&](const auto& part) { return part.end <= interval.begin; });
    const auto last = first_part([&](const auto& part) { return part.begin < interval.end; });
    if (interval.empty() || first == last) {
      return;
    }
    Interval<T> left{first->begin, interval.begin};
    Interval<T> right{interval.end, std::prev(last)->end};
    parts_.erase(first, last);
    add(std::move(left));
    add(std::move(right));
  }

  template <class Point>
  [[nodiscard]] bool contains(const Point& point) const {
    const auto found = first_part([&](const auto& part) { return part.end <= point; });
    return found != parts_.end() && found->begin <= point;
  }
  [[nodiscard]] bool covers(const IntervalSet& other) const { return (other - *this).empty(); }

  friend IntervalSet operator|(IntervalSet a, const IntervalSet& b) {
    for (const auto& part : b) {
      a.add(part);
    }
    return a;
  }
  friend IntervalSet operator-(IntervalSet a, const IntervalSet& b) {
    for (const auto& part : b) {
      a.remove(part);
    }
    return a;
  }
  friend IntervalSet operator&(const IntervalSet& a, const IntervalSet& b) { return a - (a - b); }
  friend bool operator==(const IntervalSet&, const IntervalSet&) = default;

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// Returns the number of intervals.
  [[nodiscard]] std::size_t size() const { return parts_.size(); }
  [[nodiscard]] const Interval<T>& front() const { return parts_.front(); }
  [[nodiscard]] auto begin() const { return parts_.begin(); }
  [[nodiscard]] auto end() const { return parts_.end(); }

 private:
  /// Finds the first part for which `before` is false.
  template <class Predicate>
  [[nodiscard]] auto first_part(Predicate before) const {
    return std::partition_point(parts_.begin(), parts_.end(), before);
  }

  std::vector<Interval<T>> parts_;
};

}  // namespace driftless
